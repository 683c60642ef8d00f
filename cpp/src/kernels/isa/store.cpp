// Writes a tile to the caller's array, scaling and shifting it on the way.
#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

template <class T, class Out>
void store_as(Mat<T> tile, const double* factor, const double* offset, Out* first, Index row_stride,
              Index col_stride) {
  const Index down = tile.row_major ? tile.stride : 1;
  const Index across = tile.row_major ? 1 : tile.stride;
  // A column-major output is written down its columns: unlike the tile, it is not in cache.
  if (tile.row_major && (row_stride != 1 || tile.rows < lanes<Out>)) {
    for (Index i = 0; i < tile.rows; ++i) {
      const T* in = tile.data + i * down;
      Out* __restrict out = first + i * row_stride;
      for (Index j = 0; j < tile.cols; ++j) {
        out[j * col_stride] =
            static_cast<Out>(in[j] * factor[j] + (offset != nullptr ? offset[j] : 0));
      }
    }
    return;
  }
  for (Index j = 0; j < tile.cols; ++j) {
    const T* in = tile.data + j * across;
    Out* __restrict out = first + j * col_stride;
    const double times = factor[j];
    const double plus = offset != nullptr ? offset[j] : 0;
    for (Index i = 0; i < tile.rows; ++i)
      out[i * row_stride] = static_cast<Out>(in[i * down] * times + plus);
  }
}

template <class T>
void store(Mat<T> tile, const double* factor, const double* offset, const OutputView& out) {
  if (out.single)
    return store_as(tile, factor, offset, static_cast<float*>(out.data), out.row_stride,
                    out.col_stride);
  store_as(tile, factor, offset, static_cast<double*>(out.data), out.row_stride, out.col_stride);
}

}  // namespace

void install_store(Kernels& table) {
  table.f32.store = store<float>;
  table.f64.store = store<double>;
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
