// Whole rows as a Model sees them, for work that needs a row's residual or fills its gaps.
#pragma once

#include "base/function_ref.hpp"
#include "data/source.hpp"
#include "eigenpca/model.hpp"
#include "kernels/dispatch.hpp"

namespace eigenpca::detail {

/// Calls use(part, rows, z, y), with one part for each thread. z holds the rows as
/// Projection::frame reads them, with gaps filled as the model's policy says, and y = z *
/// components'. Both are row-major scratch. Refuses values that the policy does not allow.
void for_model_rows(const Model& model, const Source& source,
                    FunctionRef<void(Index, Range, Mat<double>, Mat<double>)> use);

/// The part of `out` from this row and column on.
inline OutputView corner_of(OutputView out, Index row, Index col) {
  const Index size = out.single ? sizeof(float) : sizeof(double);
  out.data = static_cast<char*>(out.data) + (row * out.row_stride + col * out.col_stride) * size;
  out.rows -= row;
  out.cols -= col;
  return out;
}

/// out(row + i, col + j) = tile(i, j) * factor[j] + offset[j]; `offset` may be null.
template <class T>
void store(Mat<T> tile, const double* factor, const double* offset, const OutputView& out,
           Index row, Index col) {
  tile_kernels<T>().store(tile, factor, offset, corner_of(out, row, col));
}

/// Whether the first column of the tile is finite. A bad input spoils a whole row of a product.
template <class T>
bool starts_finite(Mat<T> tile) {
  int faults = 0;
  for (Index i = 0; i < tile.rows; ++i) faults += tile(i, 0) * 0 == 0 ? 0 : 1;
  return faults == 0;
}

}  // namespace eigenpca::detail
