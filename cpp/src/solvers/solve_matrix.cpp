#include "solvers/solve_matrix.hpp"

#include "base/parallel.hpp"
#include "kernels/algebra.hpp"
#include "solvers/costs.hpp"
#include "solvers/direct.hpp"
#include "solvers/graded.hpp"
#include "solvers/jacobi.hpp"
#include "solvers/randomized.hpp"

namespace eigenpca::detail {

MatrixOperator::MatrixOperator(const Matrix& matrix, Vector gain, Vector extra)
    : matrix_(matrix), gain_(std::move(gain)), extra_(std::move(extra)) {}

Matrix MatrixOperator::apply(const MatrixRef& v) const {
  if (gain_.size() == 0) return matrix_.times(v);
  const Matrix scaled = gain_.asDiagonal() * v;
  Matrix image = matrix_.times(scaled);
  if (extra_.size() > 0)
    multiply(mat(image), mat(extra_), mat(product(mat(extra_).t(), mat(scaled))), Update::add);
  return gain_.asDiagonal() * image;
}

double MatrixOperator::seconds(Index width) const { return matrix_apply_seconds(size(), width); }

LanczosLimits limits_for(const Options& options, double seconds, const ProductRounding& rounding,
                         double strictness) {
  constexpr double unnoticed_seconds = 0.01;
  constexpr double to_full_precision = 1e-6;  // of the bound
  if (options.svd_solver == Solver::lanczos && seconds < unnoticed_seconds && !rounding.in_float)
    return {10 * unnoticed_seconds, rounding, to_full_precision};
  return {seconds, rounding, strictness};
}

bool suits_iteration(Index order, const Request& request, const Options& options) {
  const Solver solver = options.svd_solver;
  if (solver == Solver::jacobi) return false;
  return solver == Solver::randomized || (solver == Solver::lanczos && !request.all_values) ||
         matrix_eigen_seconds(order, request) < direct_eigen_seconds(order, request);
}

std::optional<Spectrum> iterate_on_matrix(const Operator& op, const Request& request,
                                          const Options& options, const Matrix& start) {
  if (options.svd_solver == Solver::randomized) return randomized(op, request, options);
  // Steps on a matrix are cheap, so they go on until the bound is nearly all left for rounding.
  constexpr double tightening = 0.01;
  Request strict = request;
  strict.bound.relative *= 10 * tightening;
  const double strictness = request.bound.is_for_doubles() ? tightening : tightening / 10;
  const double seconds = direct_eigen_seconds(op.size(), request);
  std::optional<LanczosResult> found =
      lanczos(op, strict, limits_for(options, seconds, {false, op.size()}, strictness), {}, start);
  if (!found) return std::nullopt;
  if (options.svd_solver != Solver::lanczos) found->spectrum.solver = Solver::covariance_eigh;
  return std::move(found->spectrum);
}

Spectrum solve_directly(const Matrix& cross, const Request& request, const Options& options) {
  return options.svd_solver == Solver::jacobi ? jacobi(cross) : leading_eigenpairs(cross, request);
}

Spectrum solve_matrix(const Matrix& cross, const Request& request, const Options& options,
                      const Matrix& start) {
  begin_stage("decomposing");
  if (suits_iteration(cross.rows(), request, options)) {
    if (auto s = iterate_on_matrix(MatrixOperator(cross), request, options, start))
      return std::move(*s);
  }
  return solve_directly(cross, request, options);
}

bool is_resolved(const Spectrum& s, const Request& request) {
  const Index count = s.count(request);
  if (!s.exact || s.graded || count == 0) return true;
  const double top = s.values[0];
  // Before anything else is known, the variance left over is the total less what is kept.
  const double rest = count < request.max_rank ? request.total - s.values.head(count).sum() : top;
  return solver_rounding * top <= request.slack(std::min(s.values[count - 1], rest), top);
}

Spectrum solve_graded(const Matrix& covariance, Solver solver) {
  begin_stage("decomposing");
  Spectrum s = graded_eigenpairs(covariance, covariance.diagonal());
  s.solver = solver;
  return s;
}

}  // namespace eigenpca::detail
