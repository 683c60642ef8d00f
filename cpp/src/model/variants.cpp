#include "model/variants.hpp"

#include "eigenpca/blocks.hpp"
#include "model/horn.hpp"
#include "model/iterative.hpp"
#include "model/resampling.hpp"
#include "model/robpca.hpp"

namespace eigenpca::detail {
namespace {

Fit fit_inliers(const DataView& x, WeightView weights, Options options) {
  std::vector<std::uint8_t> inliers = find_inliers(x, weights, options);
  Array kept = mask_weights(inliers);
  if (weights.data != nullptr) kept *= Array::Map(weights.data, weights.size);
  options.robust = false;
  auto model = refit(x, kept, options);
  model->inliers = std::move(inliers);
  return {model, {}};
}

Fit fit_beating_chance(const DataView& x, WeightView weights, Options options) {
  options.n_components = count_by_shuffling(x, weights, options);
  return {fit_any(x, weights, options).model, {}};
}

}  // namespace

Fit fit_any(const DataView& x, WeightView weights, const Options& options) {
  if (options.robust) return fit_inliers(x, weights, options);
  if (options.n_components.rule == Components::parallel)
    return fit_beating_chance(x, weights, options);
  if (options.missing == Missing::iterative) return fit_iteratively(x, weights, options);
  return fit(x, weights, options);
}

std::shared_ptr<Model> refit(const DataView& x, const Array& weights, const Options& options) {
  DataView view = x;
  Blocks local;
  if (x.blocks != nullptr) {
    local = *x.blocks;
    local.by_rows.reduce = local.by_columns.reduce = nullptr;
    local.rows = view.dense.rows = weights.size();
    view.blocks = &local;
  }
  return fit_any(view, {weights.data(), weights.size()}, options).model;
}

}  // namespace eigenpca::detail
