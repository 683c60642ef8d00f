// How far rounding can have moved an eigenvalue, and so which eigenvalues meet the bound.
// The constants are several times the largest errors seen, on discrete data whose rounding is
// biased.
#pragma once

#include "data/shape.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

/// For an eigenvalue found from products with an operator of this order. `top` is the largest
/// eigenvalue, and `first` the largest that was not projected out.
double product_error(double value, double first, double top, Index order, bool single);

/// For each of the first `count` eigenvalues of `cross`, which was summed from data of this shape.
Vector cross_errors(const Spectrum& spectrum, Index count, const Matrix& cross, const Shape& shape);

/// How many of the leading eigenvalues meet the bound, given their errors.
Index count_certain(const Spectrum& spectrum, const Vector& errors, const Bound& bound);

}  // namespace eigenpca::detail
