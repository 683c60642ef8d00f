// The eigenpairs of a symmetric matrix in memory, by the method that the options name or the
// quickest. Only the lower triangle is read.
#pragma once

#include <optional>

#include "data/operator.hpp"
#include "kernels/triangle.hpp"
#include "solvers/lanczos.hpp"

namespace eigenpca::detail {

/// The matrix diag(gain) * (matrix + extra * extra') * diag(gain). `gain` and `extra` may be empty.
class MatrixOperator final : public Operator {
 public:
  explicit MatrixOperator(const Matrix& matrix, Vector gain = {}, Vector extra = {});
  Index size() const override { return matrix_.order(); }
  Matrix apply(const MatrixRef& v) const override;
  double seconds(Index width) const override;
  Index least_width(Index /*count*/) const override { return 8; }

 private:
  Symmetric matrix_;
  Vector gain_;
  Vector extra_;
};

/// The limits for Lanczos if another method takes `seconds`. A caller who names Lanczos gets it, to
/// full precision, wherever that costs next to nothing.
LanczosLimits limits_for(const Options& options, double seconds, const ProductRounding& rounding,
                         double strictness);

/// Whether to try iterate_on_matrix before a direct solver.
bool suits_iteration(Index order, const Request& request, const Options& options);
/// Nothing if a direct solver turns out to be quicker. `start` is as for lanczos().
std::optional<Spectrum> iterate_on_matrix(const Operator& op, const Request& request,
                                          const Options& options, const Matrix& start = {});

Spectrum solve_directly(const Matrix& cross, const Request& request, const Options& options);

/// One of those two. Its error is eps times the largest eigenvalue, except with Solver::randomized.
Spectrum solve_matrix(const Matrix& cross, const Request& request, const Options& options,
                      const Matrix& start = {});

/// Whether that error is within the bound for the values that are wanted, and leaves the variance
/// of the others known.
bool is_resolved(const Spectrum& spectrum, const Request& request);

/// All eigenpairs of a covariance, as accurate as its entries allow. It keeps the label `solver`.
Spectrum solve_graded(const Matrix& covariance, Solver solver);

}  // namespace eigenpca::detail
