// The optional LAPACK routines.
#pragma once

#include <functional>

#include "kernels/table.hpp"

namespace eigenpca::detail {

/// Where the routines come from, or null.
const char* lapack_name();

/// Whether a decomposition of this order, `least` or more, should go to LAPACK. It brings a thread
/// pool of its own, so a call that was given fewer threads stays away from it. Plans count
/// on it from order 700; from 250 it gains a little, which a full decomposition takes.
bool lapack_suits(Index order, Index least = 700);

/// Returns false if its routine is absent or fails.
using Decomposition = std::function<bool(Mat<double> a, double* values)>;

/// As Kernels::eigh and Kernels::svd. Asking for one may load LAPACK; running it never does.
Decomposition lapack_eigh();
Decomposition lapack_svd();

/// Divide and conquer, for a matrix that was reduced to two bands by `reflections`, which are
/// stored as LAPACK's dsytrd leaves them. The eigenvalues replace `diagonal`, ascending. It may be
/// null.
using TridiagonalSolver =
    std::function<bool(double* diagonal, double* below, Mat<double> reflections, double* factors,
                       Mat<double> vectors)>;
TridiagonalSolver lapack_tridiagonal();

}  // namespace eigenpca::detail
