// Decompositions of a matrix in memory. If one fails or gives NaN, another takes over.
#pragma once

#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

/// All eigenpairs of a symmetric matrix, whose lower triangle is read. A loop must not use LAPACK,
/// whose threads go on spinning after it returns and would hold up OpenMP's.
Spectrum all_eigenpairs(const MatrixRef& a, bool may_use_lapack = true);

/// Those that `request` wants, or more.
Spectrum leading_eigenpairs(const MatrixRef& a, const Request& request, bool may_use_lapack = true);

/// All eigenpairs of a'a, from the SVD of the square `a`.
Spectrum singular_pairs(const Matrix& a);

}  // namespace eigenpca::detail
