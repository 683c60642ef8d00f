// Decompositions for columns of very different size. An ordinary eigensolver errs by eps * lambda_1
// in every value. These err only by eps times the variance of the columns that a vector draws on
// (Demmel and Veselic, "Jacobi's method is more accurate than QR", 1992).
#pragma once

#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

/// All eigenpairs of x * x', for an `x` whose rows may differ in size by any factor.
Spectrum graded_svd(Matrix x);

/// All eigenpairs of a positive semidefinite matrix (its lower triangle is read) whose entry (i, j)
/// is accurate relative to sqrt(scales[i] * scales[j]). Those are usually its diagonal.
Spectrum graded_eigenpairs(Matrix a, const Vector& scales);

}  // namespace eigenpca::detail
