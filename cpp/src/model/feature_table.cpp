// FactoMineR's tables of the variables: Le, Josse and Husson, J. Statistical Software 25 (2008).
#include <array>

#include "base/errors.hpp"
#include "eigenpca/analysis.hpp"
#include "model/projection.hpp"

namespace eigenpca {

using namespace detail;

namespace {

constexpr std::array kinds{"loadings", "correlation", "cos2", "contribution"};

/// d x k. A constant feature correlates with nothing.
Matrix correlations(const Model& model, const Options& options) {
  if (!options.center || std::isfinite(model.clip)) {
    refuse("A model with ", options.center ? "clip" : "center=False",
           " does not hold the correlations of its features with its scores. Use kind='loadings', "
           "or correlate X with transform(X).");
  }
  // Unlike the explained variances, the singular values hold no ridge.
  const Vector along = array_of(model.singular_values) / std::sqrt(model.n_samples);
  const Array spread = array_of(model.feature_deviations) / array_of(model.scale);
  Matrix table = Matrix::Map(model.components.data(), model.n_features, model.n_components) *
                 along.asDiagonal();
  for (auto column : table.colwise())
    column = (spread > 0).select((column.array() / spread).min(1).max(-1), 0);
  return table;
}

}  // namespace

FeatureTable parse_feature_table(const std::string& name) {
  const auto found = std::find(kinds.begin(), kinds.end(), name) - kinds.begin();
  if (found < static_cast<Index>(kinds.size())) return static_cast<FeatureTable>(found);
  refuse("kind='", name,
         "' is not known. The names are 'loadings', 'correlation', 'cos2', 'contribution'.");
}

std::vector<double> feature_table(const Model& model, FeatureTable kind, const Options& options) {
  std::vector<double> result = model.components;
  auto table = Matrix::Map(result.data(), model.n_features, model.n_components);
  if (kind == FeatureTable::loadings) {
    table.array().rowwise() *= array_of(model.deviations).transpose();
  } else if (kind == FeatureTable::contribution) {
    table = 100 * table.cwiseAbs2();
  } else {
    table = correlations(model, options);
    if (kind == FeatureTable::cos2) table = table.cwiseAbs2();
  }
  return result;
}

}  // namespace eigenpca
