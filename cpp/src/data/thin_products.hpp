#pragma once

#include "data/shape.hpp"
#include "data/tiles.hpp"

namespace eigenpca::detail {

struct ThinProducts {
  Matrix image;  ///< A * v, or A' * (A * v).
  Matrix gram;   ///< The lower triangle of (A * v)' * (A * v), or empty.
};

/// A * v for a few vectors, in one threaded pass over tiles in shape.thin arithmetic. If `back`,
/// the product with A' follows while each tile is in cache. Data near the origin is multiplied
/// where it lies, unless `strict`, which `with_gram` requires.
ThinProducts thin_products(const Operand& a, const Shape& shape, const MatrixRef& v, bool strict,
                           bool back, bool with_gram = false);

}  // namespace eigenpca::detail
