// Whole rows as a Model sees them, for work that needs a row's residual or fills its gaps.
#pragma once

#include "base/function_ref.hpp"
#include "data/source.hpp"
#include "data/sparse_products.hpp"
#include "eigenpca/model.hpp"
#include "kernels/dispatch.hpp"
#include "model/projection.hpp"

namespace eigenpca::detail {

/// Some rows, in row-major scratch space that may be changed.
struct ModelTile {
  Index part;  ///< The thread's number.
  Range rows;
  Mat<double> z;  ///< As Projection::frame reads them, with gaps filled as the policy says.
  Mat<double> y;  ///< z * components'
  /// For each row, what Conditional::fill returned; 0 unless the policy is Missing::iterative.
  const double* likelihood_gain;
};

/// Calls `use` for all the rows, from several threads. Refuses values that `policy` does not allow.
void for_model_rows(const Model& model, const Source& source, Missing policy,
                    FunctionRef<void(const ModelTile&)> use);
/// The same for the rows that are wanted.
void for_model_rows(const Model& model, const Source& source, Missing policy,
                    FunctionRef<bool(Index)> is_wanted, FunctionRef<void(const ModelTile&)> use);

/// How many threads a pass over this many rows is worth, and how many rows it takes at a time.
int row_threads(const Model& model, Index rows);
Index tile_height(Index cols);

/// Products with sparse rows that hold these `features` of the model, read through `frame`.
SparseProducts sparse_products(const Model& model, const Source& source, const Frame& frame,
                               Range features);

/// Turns z into its residual. That is formed, not found by subtracting squares, which would cancel.
template <class T>
void subtract_reconstruction(const Model& model, Mat<T> z, Mat<T> y) {
  tile_kernels<T>().multiply(z, y, components_of<T>(model), Update::subtract, {});
}

/// Calls use(a block of rows, its part of `out`) for `x` in order, once `x` is found to suit the
/// model, and `out` to be `out_cols` wide.
void for_sources(const Model& model, const DataView& x, const OutputView& out, Index out_cols,
                 const Options& options, FunctionRef<void(const Source&, const OutputView&)> use);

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
