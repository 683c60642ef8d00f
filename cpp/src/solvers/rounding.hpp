// How far rounding can have moved an eigenpair, and so which of them meet the bound.
#pragma once

#include "data/noise.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

/// What a backward stable eigensolver in double leaves, as a share of the largest value. The LAPACK
/// Users' Guide (section 4.7) puts it at a modest multiple of eps; `make stress` tests this one.
constexpr double solver_rounding = 64 * epsilon;

/// The most that sum(u_j^2 * weights_j) can be, for a unit u orthogonal to the `known` vectors.
double heaviest_unknown(const Vector& weights, const MatrixRef& known);

/// The rounding of products with an operator.
struct ProductRounding {
  bool in_float = false;
  Index order = 1;
  /// In double: the variance of the columns that the vectors may draw on, if less than lambda_1.
  double reach = std::numeric_limits<double>::infinity();

  /// In an eigenvalue. `top` is the largest, and `first` the largest that was not projected out.
  double error(double value, double first, double top) const;
};

/// An approximate result is not refined, and rounding must not pass for variance in it.
void clear_rounding(Spectrum& spectrum, const ProductRounding& rounding);

/// The errors in the leading eigenpairs of a cross product.
struct CrossErrors {
  Vector values;     ///< In each eigenvalue, in all.
  Vector in_double;  ///< What would be left of that without the noise of cheap arithmetic.
  Vector residuals;
  Vector allowed;  ///< In each eigenvalue, by the bound.

  /// `cross` was decomposed into `spectrum`. It is exact on the orthonormal columns of `mended`.
  CrossErrors(const Spectrum& spectrum, Index count, const Cross& cross, const Matrix& mended,
              const Request& request, bool of_features);
};

}  // namespace eigenpca::detail
