#include "model/variants.hpp"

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
  const auto model = fit_any(x, weights_of(kept), options).model;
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

}  // namespace eigenpca::detail
