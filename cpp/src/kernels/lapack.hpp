// The optional LAPACK routines. Each function returns false if its routine is absent or fails.
#pragma once

#include "kernels/table.hpp"

namespace eigenpca::detail {

/// Where the routines come from, or null.
const char* lapack_name();

/// Whether a decomposition of this order, `least` or more, should go to LAPACK. It brings a thread
/// pool of its own, so a call that was given fewer threads stays away from it.
bool lapack_suits(Index order, Index least = 500);

/// As Kernels::eigh.
bool lapack_eigh(Mat<double> a, double* values);

/// As Kernels::svd.
bool lapack_svd(Mat<double> a, double* values);

}  // namespace eigenpca::detail
