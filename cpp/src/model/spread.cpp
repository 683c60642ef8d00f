#include "model/spread.hpp"

#include "base/errors.hpp"
#include "model/projection.hpp"

namespace eigenpca::detail {

Spread::Spread(const Model& model)
    : along(array_of(model.deviations)), present(model.n_components) {
  const auto axes = Matrix::Map(model.components.data(), model.n_features, model.n_components);
  const std::vector<Index>& empty = model.report.empty_features;
  for (Index i = 0; i < model.n_components; ++i) {
    double outside = 0;
    for (const Index j : empty) outside += axes(j, i) * axes(j, i);
    present[i] = outside < 0.5 ? 1 : 0;
  }
  spare = std::max<Index>(
      model.n_features - static_cast<Index>(empty.size()) - (present > 0).count(), 0);
  across = spare > 0 ? model.noise_deviation : 0;
  along = along.max(across);
}

Spread Spread::positive(const Model& model) {
  Spread s(model);
  const double largest = s.along.size() > 0 ? s.along.maxCoeff() : s.across;
  // The relative accuracy of a fit; see docs/solvers.md.
  const double resolved = model.single ? 1e-6 : 1e-8;
  const double floor = (largest > 0 ? std::clamp(largest, 1e-290, 1e308) : 1) * resolved;
  if (s.spare > 0 && s.across == 0) s.across = floor;
  for (const Index i : model.null_components) {
    if (model.ridge == 0) s.along[i] = std::max(s.along[i], floor);
  }
  s.along = (s.along > 0).select(s.along, floor).max(s.across);
  return s;
}

void require_orthonormal(const Model& model) {
  if (model.projection->orthonormal) return;
  refuse(
      "components_ was changed, and its rows are no longer orthonormal, which this method needs. "
      "Change a copy of it instead.");
}

}  // namespace eigenpca::detail
