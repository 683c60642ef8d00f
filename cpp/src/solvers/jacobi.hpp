#pragma once

#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

/// All eigenpairs of a symmetric matrix (its lower triangle is read), by cyclic sweeps of Jacobi's
/// rotations (Golub and Van Loan, section 8.5). Slow, but it always converges on finite input.
Spectrum jacobi(const MatrixRef& a);

}  // namespace eigenpca::detail
