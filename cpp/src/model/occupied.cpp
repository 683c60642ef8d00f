#include "model/occupied.hpp"

#include "base/memory.hpp"
#include "model/projection.hpp"

namespace eigenpca::detail {
namespace {

/// With fewer columns, what a fit keeps for each of them stays in the cache and costs little.
constexpr Index least_columns = Index{1} << 16;
/// Past this share, renumbering the entries in every pass costs more than it saves.
constexpr double most_occupied_share = 0.5;

/// Whether a column of zeros changes nothing but the noise.
bool ignores_zero_columns(const Options& options) {
  return options.n_components.rule == Components::count && options.missing == Missing::error &&
         options.missing_values != 0 && options.ridge == 0 && !options.all_ratios &&
         options.standardize.rule != Standardize::given;
}

/// `values` has rows with an entry for each of `columns`. The result's rows are `width` long.
std::vector<double> spread_out(const std::vector<double>& values, const std::vector<Index>& columns,
                               Index width, double elsewhere) {
  const auto count = static_cast<Index>(columns.size());
  const Index rows = static_cast<Index>(values.size()) / count;
  std::vector<double> wide(rows * width, elsewhere);
  Matrix::Map(wide.data(), width, rows)(columns, Eigen::placeholders::all) =
      Matrix::Map(values.data(), count, rows);
  return wide;
}

/// All features but those of `occupied` that `narrow` found to vary.
std::vector<Index> constant_features(const Model& narrow, const std::vector<Index>& occupied,
                                     Index width) {
  std::vector<bool> varies(width);
  for (const Index j : occupied) varies[j] = true;
  for (const Index j : narrow.report.constant_features) varies[occupied[j]] = false;
  std::vector<Index> constant;
  constant.reserve(width);
  for (Index j = 0; j < width; ++j) {
    if (!varies[j]) constant.push_back(j);
  }
  return constant;
}

void widen(Model& model, const std::vector<Index>& occupied, Index width) {
  const Index k = model.n_components;
  require_components(k, width);
  model.report.constant_features = constant_features(model, occupied, width);
  // The same variance is left out, in more directions.
  model.noise_deviation *= std::sqrt(real(model.n_features - k) / real(width - k));
  for (auto* values : {&model.components, &model.mean, &model.mean_low, &model.fill,
                       &model.feature_deviations, &model.clipped_mean})
    *values = spread_out(*values, occupied, width, 0);
  model.scale = spread_out(model.scale, occupied, width, 1);
  model.n_features = width;
  model.projection = std::make_shared<Projection>(model, true);
}

}  // namespace

std::optional<Fit> fit_occupied_columns(const Passes& passes, const Options& options) {
  const Layout& layout = passes.layout;
  const Source* source = passes.in_memory();
  if (source == nullptr || !layout.sparse || layout.cols < least_columns ||
      !ignores_zero_columns(options))
    return {};
  const auto occupied = std::make_shared<std::vector<Index>>(source->sparse()->occupied_columns());
  const double count = real(static_cast<Index>(occupied->size()));
  if (count > most_occupied_share * real(layout.cols) || count <= options.n_components.value)
    return {};
  Fit result = fit(*open_passes(source->select(occupied), layout.storage), options);
  // Components past the varying columns are unit vectors, taken in the order of all the features.
  const auto constant = static_cast<Index>(result.model->report.constant_features.size());
  if (count - real(constant) < options.n_components.value) return {};
  widen(*result.model, *occupied, layout.cols);
  result.sums.reset();
  return result;
}

}  // namespace eigenpca::detail
