#include "model/rows.hpp"

#include <optional>

#include "base/cost.hpp"
#include "data/gaps.hpp"
#include "data/tiles.hpp"
#include "model/conditional.hpp"

namespace eigenpca::detail {
namespace {

/// A sparse product takes the mean off afterwards, which costs a column the digits of its mean over
/// its deviation. Past this ratio, the column is centred first.
constexpr double largest_late_mean = 16;

/// Reads tiles on one thread.
class RowReader {
 public:
  RowReader(const Model& model, const Source& source, Missing policy, Affine<double> affine)
      : model_(model), source_(source), policy_(policy), affine_(affine) {}

  ModelTile read(Index part, Range rows) {
    const Mat<double> z = inputs_.shaped(rows.size, model_.n_features, true);
    const Mat<double> y = outputs_.shaped(rows.size, model_.n_components, true);
    source_.read(rows, {0, z.cols}, affine_, z);
    gains_.assign(rows.size, 0);
    for (Index i = 0; policy_ == Missing::iterative && i < rows.size; ++i) {
      if (!std::isnan(Array::Map(&z(i, 0), z.cols).sum())) continue;
      if (!conditional_) conditional_.emplace(model_);
      gains_[i] = conditional_->fill(&z(i, 0));
    }
    kernels().f64.multiply(y, z, components_of<double>(model_).t(), Update::set, {});
    if (y.cols == 0 || !starts_finite(y))
      check_values(source_, rows, policy_ != Missing::error, model_.report.empty_features);
    return {part, rows, z, y, gains_.data()};
  }

 private:
  const Model& model_;
  const Source& source_;
  Missing policy_;
  Affine<double> affine_;
  std::optional<Conditional> conditional_;  // made at the first gap
  TileBuffer<double> inputs_;
  TileBuffer<double> outputs_;
  std::vector<double> gains_;
};

}  // namespace

int row_threads(const Model& model, Index rows) {
  const double values = real(rows) * real(model.n_features);
  return threads_for(read_seconds(values) + flop_seconds(4 * values * real(model.n_components)));
}

Index tile_height(Index cols) {
  // Long rows are still taken many at a time, or the components would be read for each.
  return std::max<Index>(cached_rows(cols), std::clamp<Index>((1 << 20) / cols, 4, 96));
}

void for_model_rows(const Model& model, const Source& source, Missing policy,
                    FunctionRef<bool(Index)> is_wanted, FunctionRef<void(const ModelTile&)> use) {
  const TypedFrame<double> frame(model.projection->frame(model, policy));
  for_parts(source.rows(), row_threads(model, source.rows()), [&](Index number, Range part) {
    RowReader reader(model, source, policy, frame.affine());
    for_tiles(part, tile_height(model.n_features), [&](Range rows) {
      for (Index begin = rows.begin; begin < rows.end(); ++begin) {
        Index end = begin;
        while (end < rows.end() && is_wanted(end)) ++end;
        if (end > begin) use(reader.read(number, {begin, end - begin}));
        begin = end;
      }
    });
  });
}

void for_model_rows(const Model& model, const Source& source, Missing policy,
                    FunctionRef<void(const ModelTile&)> use) {
  for_model_rows(model, source, policy, [](Index) { return true; }, use);
}

SparseProducts sparse_products(const Model& model, const Source& source, const Frame& frame,
                               Range features) {
  const auto deviations = array_of(model.feature_deviations);
  // A model that was assigned, not fitted, knows no deviations.
  if ((deviations == 0).all()) return {source, frame};
  std::vector<Index> full;
  for (Index j = features.begin; j < features.end(); ++j) {
    if (std::abs(model.mean[j]) > largest_late_mean * deviations[j])
      full.push_back(j - features.begin);
  }
  return {source, frame, std::move(full)};
}

void for_sources(const Model& model, const DataView& x, const OutputView& out, Index out_cols,
                 const Options& options, FunctionRef<void(const Source&, const OutputView&)> use) {
  check_width(x.cols(), model.n_features);
  prepare_to_fill(out);
  for_rows_of(x, out, out_cols, [&](const DataView& block, Index first, const OutputView& part) {
    use(Source(block, {}, options.missing_values, first), part);
  });
}

}  // namespace eigenpca::detail
