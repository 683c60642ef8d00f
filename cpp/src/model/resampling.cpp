#include "model/resampling.hpp"

#include "base/errors.hpp"
#include "base/random.hpp"
#include "eigenpca/blocks.hpp"
#include "model/projection.hpp"

namespace eigenpca::detail {
namespace {

Index count_rows(const DataView& x) {
  return x.rows() != Blocks::unknown ? x.rows() : for_row_blocks(x, [](const DataView&, Index) {});
}

/// Moves an array or a mask on by some rows.
template <class View>
void skip_rows(View& view, Index count, Index stride) {
  if (view.data != nullptr) view.data = static_cast<const char*>(view.data) + count * stride;
}

/// As for_row_blocks, but with tall dense blocks cut up, since the scores of narrow data would be
/// as large as the data.
void for_row_pieces(const DataView& x, const std::function<void(const DataView&, Index)>& visit) {
  constexpr Index height = 16384;
  for_row_blocks(x, [&](const DataView& block, Index first) {
    if (block.sparse != nullptr) return visit(block, first);
    for_tiles({0, block.rows()}, height, [&](Range rows) {
      DenseView piece = block.dense;
      piece.rows = rows.size;
      skip_rows(piece, rows.begin, piece.row_stride);
      skip_rows(piece.mask, rows.begin, piece.mask.row_stride);
      std::vector<ColumnView> columns;
      if (piece.columns != nullptr) {
        columns.assign(piece.columns, piece.columns + piece.cols);
        piece.columns = columns.data();
      }
      for (ColumnView& column : columns) {
        skip_rows(column, rows.begin, column.stride);
        skip_rows(column.mask, rows.begin, column.mask.row_stride);
      }
      visit({piece, nullptr, block.names}, first + rows.begin);
    });
  });
}

}  // namespace

Options plain_options(Options options, Index count) {
  options.n_components = count;
  options.robust = false;
  options.halflife = Options().halflife;
  options.all_ratios = false;
  options.whiten = false;
  return options;
}

Array measure_all(const Model& model, RowMeasure measure, const DataView& x, Index rows,
                  const Options& options) {
  Array values = Array::Constant(rows, std::numeric_limits<double>::quiet_NaN());
  const auto require_rows = [rows](bool holds) {
    if (!holds)
      refuse("X had ", rows, " rows, and now has not. Data must keep its shape while it is read.");
  };
  const Index found = for_row_blocks(x, [&](const DataView& block, Index first) {
    require_rows(first + block.rows() <= rows);
    model.measure_rows(measure, block, {values.data() + first, false, block.rows(), 1, 1, 1},
                       options);
  });
  require_rows(found == rows);
  return values;
}

Array effective_weights(const Model& model, const DataView& x, WeightView weights,
                        const Options& options) {
  const Index rows = count_rows(x);
  const Source checked(DataView{{nullptr, Type::float64, rows, x.cols()}}, weights);
  Array result = array_of(decayed_weights(weights, rows, options.halflife));
  if (model.missing != Missing::drop) return result;
  return measure_all(model, RowMeasure::q_residual, x, rows, options).isNaN().select(0, result);
}

double effective_rows(const Array& weights) {
  const double total = weights.sum();
  return std::max(total, 1 / (weights / total).square().sum());
}

Rows draw_rows(const Array& weights, Index count) {
  const double share = weights.sum() / real(count);
  Random random;
  Rows rows;
  rows.reserve(count);
  double next = random.uniform() * share;
  double passed = 0;
  Index last = 0;
  for (Index i = 0; i < weights.size(); ++i) {
    if (weights[i] > 0) last = i;
    for (passed += weights[i]; next < passed && static_cast<Index>(rows.size()) < count;) {
      rows.push_back(i);
      next = (real(static_cast<Index>(rows.size())) + random.uniform()) * share;
    }
  }
  rows.resize(count, last);  // rounding may have left the last draw past the end
  return rows;
}

Range draws_within(const Rows& draws, Range rows) {
  const auto first = std::lower_bound(draws.begin(), draws.end(), rows.begin);
  return {first - draws.begin(), std::lower_bound(first, draws.end(), rows.end()) - first};
}

Matrix scores_of(const Model& model, const DataView& x, const Rows& draws, const Options& options) {
  const Index k = model.n_components;
  Matrix scores = Matrix::Zero(static_cast<Index>(draws.size()), k);
  for_row_pieces(x, [&](const DataView& piece, Index first) {
    const Range drawn = draws_within(draws, {first, piece.rows()});
    if (drawn.size == 0) return;
    Matrix all(k, piece.rows());
    model.transform(piece, {all.data(), false, piece.rows(), k, k, 1}, options);
    for (Index i = drawn.begin; i < drawn.end(); ++i) scores.row(i) = all.col(draws[i] - first);
  });
  return scores;
}

}  // namespace eigenpca::detail
