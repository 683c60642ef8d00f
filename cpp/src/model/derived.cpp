// What follows from a Model alone, without data: a smaller model, and its affine map.
#include <numeric>

#include "base/errors.hpp"
#include "model/projection.hpp"
#include "model/spread.hpp"

namespace eigenpca {

using namespace detail;

namespace {

/// The new numbers of those `members` that are kept.
std::vector<Index> renumber(const std::vector<Index>& members, const std::vector<Index>& kept) {
  std::vector<Index> numbers;
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (std::binary_search(members.begin(), members.end(), kept[i]))
      numbers.push_back(static_cast<Index>(i));
  }
  return numbers;
}

/// The root of the mean variance over the directions of the noise and of the `dropped` components.
double pooled_noise(const Model& model, const std::vector<Index>& dropped) {
  const Spread spread(model);
  const Array present = spread.present(dropped);
  const double directions = real(spread.spare) + present.sum();
  if (directions == real(spread.spare)) return model.noise_deviation;
  const Vector deviations = array_of(model.deviations)(dropped) * present;
  return std::hypot(model.noise_deviation * std::sqrt(real(spread.spare) / directions),
                    deviations.stableNorm() / std::sqrt(directions));
}

}  // namespace

Model Model::select(const std::vector<Index>& kept) const {
  std::vector<bool> is_kept(n_components);
  for (const Index i : kept) {
    if (i < 0 || i >= n_components || is_kept[i]) {
      refuse("Component ", i, " cannot be kept. Name each at most once, by a number below ",
             n_components, ".");
    }
    is_kept[i] = true;
  }
  std::vector<Index> dropped;
  for (Index i = 0; i < n_components; ++i) {
    if (!is_kept[i]) dropped.push_back(i);
  }
  const auto pick = [](const std::vector<double>& values, const std::vector<Index>& items,
                       Index width = 1) {
    std::vector<double> picked;
    for (const Index i : items)
      picked.insert(picked.end(), values.begin() + i * width, values.begin() + (i + 1) * width);
    return picked;
  };
  Model m = *this;
  m.n_components = static_cast<Index>(kept.size());
  m.components = pick(components, kept, n_features);
  m.singular_values = pick(singular_values, kept);
  m.deviations = pick(deviations, kept);
  m.explained_variance_ratio = pick(explained_variance_ratio, kept);
  m.later_ratios = pick(explained_variance_ratio, dropped);
  m.later_ratios.insert(m.later_ratios.end(), later_ratios.begin(), later_ratios.end());
  m.noise_deviation = pooled_noise(*this, dropped);
  m.null_components = renumber(null_components, kept);
  m.report.tied = renumber(report.tied, kept);
  m.report.rank = m.n_components - static_cast<Index>(m.null_components.size());
  m.limits.reset();
  m.projection = std::make_shared<Projection>(m);
  return m;
}

Model Model::truncate(Index k) const {
  if (k < 0 || k > n_components) {
    refuse("k=", k, " must be between 0 and the model's ", n_components,
           " components. To get more, fit again.");
  }
  std::vector<Index> leading(k);
  std::iota(leading.begin(), leading.end(), 0);
  return select(leading);
}

AffineMap Model::affine(const Options& options) const {
  if (std::isfinite(clip)) {
    refuse("This model was fitted with clip=", clip,
           ", so its transform is not affine. Use transform, or fit without clip.");
  }
  AffineMap map{components, std::vector<double>(n_components)};
  auto weights = Matrix::Map(map.weights.data(), n_features, n_components);
  weights.array().colwise() /= array_of(scale);
  if (options.whiten && n_components > 0)
    weights.array().rowwise() *= (projection->whitening / projection->divisor).transpose();
  weights(report.empty_features, Eigen::placeholders::all).setZero();
  for (Index i = 0; i < n_components; ++i) {
    map.offset[i] = -(weights.col(i).array() * array_of(mean)).sum() -
                    (weights.col(i).array() * array_of(mean_low)).sum();
  }
  return map;
}

}  // namespace eigenpca
