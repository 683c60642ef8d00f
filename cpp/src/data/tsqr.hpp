// The R of a QR factorisation of a tall matrix, from those of its pieces (Demmel, Grigori, Hoemmen
// and Langou, "Communication-optimal parallel and sequential QR and LU factorizations", 2012).
#pragma once

#include "data/tiles.hpp"

namespace eigenpca::detail {

/// The square R for A, in one threaded pass.
Matrix tsqr(const Operand& a);

/// The R for two matrices, one on top of the other, from theirs. `upper` may be empty.
Matrix merge_triangles(const Matrix& upper, Matrix lower);

}  // namespace eigenpca::detail
