#include "data/centered_block.hpp"

#include "base/memory.hpp"
#include "data/thin_products.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {

Shape CenteredBlock::shape(Side side, Arithmetic arithmetic) const {
  const double entries = source_.sparse() != nullptr ? real(source_.sparse()->entries()) : -1;
  const Shape features{source_.rows(), source_.cols(), entries, false, arithmetic, arithmetic};
  return side == Side::features ? features : features.transpose();
}

const SparseProducts& CenteredBlock::sparse() const {
  return sparse_ ? *sparse_ : sparse_.emplace(source_, frame_);
}

Matrix CenteredBlock::times(Side side, const MatrixRef& v, Precision precision) const {
  const Shape a = shape(side, precision.arithmetic);
  if (!a.sparse())
    return thin_products({source_, frame_, side}, a, v, precision.strict, false).image;
  return side == Side::features ? sparse().times(v, a.thin) : sparse().transposed_times(v, a.thin);
}

Matrix CenteredBlock::apply(Side side, const MatrixRef& v, Precision precision,
                            Matrix* gram) const {
  const Shape a = shape(side, precision.arithmetic);
  if (a.sparse() && gram == nullptr)
    return side == Side::features ? sparse().apply(v, a.thin)
                                  : sparse().apply_transposed(v, a.thin);
  // The Gram matrix needs all of A * v at once. If that outweighs the data, dense tiles serve.
  if (a.sparse() && real(a.length) * real(v.cols()) <= 4 * a.entries) {
    const Matrix middle = times(side, v, precision);
    *gram = inner_products(mat(middle));
    return times(other(side), middle, precision);
  }
  ThinProducts products = thin_products({source_, frame_, side}, a, v,
                                        precision.strict || gram != nullptr, true, gram != nullptr);
  if (gram != nullptr) *gram = std::move(products.gram);
  return std::move(products.image);
}

void CenteredBlock::add_cross(Cross& total, Side side, const Summation& summation) const {
  const Shape a = shape(side, summation.arithmetic);
  if (a.cross_is_tiled()) return add_cross_product(total, source_, frame_, side, summation);
  require_square(a.size);
  Matrix cross =
      side == Side::features ? sparse().cross() : apply(side, Matrix::Identity(a.size, a.size), {});
  if (total.matrix.size() > 0) cross += total.matrix;
  total.matrix = std::move(cross);
}

}  // namespace eigenpca::detail
