#include "model/iterative.hpp"

#include <iterator>
#include <string_view>
#include <unordered_map>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "eigenpca/blocks.hpp"
#include "kernels/algebra.hpp"
#include "model/expected_rows.hpp"
#include "model/projection.hpp"
#include "stats/factor_analysis.hpp"

namespace eigenpca::detail {
namespace {

using Eigen::placeholders::all;
constexpr double gap = std::numeric_limits<double>::quiet_NaN();
/// With this many rows for each feature, too many factors do no harm.
constexpr Index plenty_of_rows = 20;

void require_copies(Index rows, Index cols) {
  require_memory(3 * real(rows) * real(cols),
                 "the copies that missing='iterative' works on. Use missing='mean'");
}

/// The rows that have weight, centred, scaled and clipped as `model` does, with NaN at the gaps.
HeldRows collect(const DataView& x, WeightView weights, const Model& model,
                 const Options& options) {
  const Index d = model.n_features;
  const TypedFrame<double> frame(model.projection->frame(model, Missing::iterative));
  Matrix values(d, 0);
  const Index n = for_row_blocks(x, [&](const DataView& block, Index first) {
    if (block.sparse != nullptr) {
      refuse(
          "missing='iterative' needs a dense copy, so it cannot fill a sparse matrix. Pass a dense "
          "array, or use missing='mean'.");
    }
    if (const Index needed = first + block.rows(); needed > values.cols()) {
      const Index room = std::max(x.rows(), x.rows() < 0 ? needed + needed / 2 : needed);
      require_copies(room, d);
      values.conservativeResize(d, room);
    }
    const Source source(block, {}, options.missing_values, first);
    for_tiles({0, block.rows()}, std::max<Index>((1 << 20) / d, 1), [&](Range rows) {
      source.read(rows, {0, d}, frame.affine(),
                  mat(values).t().middle_rows(first + rows.begin, rows.size));
    });
  });
  const std::vector<double> decayed = decayed_weights(weights, n, options.halflife);
  HeldRows rows{std::move(values), Array(n)};
  Index kept = 0;
  for (Index i = 0; i < n; ++i) {
    if (i % 64 == 0) checkpoint();
    rows.weights[kept] = decayed[i];
    const auto row = rows.values.col(i).array();
    rows.values.col(kept) = row.isNaN().select(gap, row * model.projection->divisor);
    if (rows.weights[kept] > 0) ++kept;
  }
  rows.values.conservativeResize(d, kept);
  rows.weights.conservativeResize(kept);
  return rows;
}

/// Turns the copies of a row into weight, unless the distinct rows are plenty.
void merge_copies(HeldRows& rows) {
  const Index d = rows.values.rows();
  const auto few = static_cast<std::size_t>(plenty_of_rows * d);
  std::unordered_map<std::string_view, std::size_t> numbers;
  std::vector<Index> firsts;
  std::vector<double> weights;
  for (Index i = 0; i < rows.values.cols(); ++i) {
    const std::string_view bytes(reinterpret_cast<const char*>(&rows.values(0, i)),
                                 d * sizeof(double));
    const auto [entry, is_new] = numbers.try_emplace(bytes, firsts.size());
    if (is_new) {
      if (firsts.size() == few) return;
      firsts.push_back(i);
      weights.push_back(0);
    }
    weights[entry->second] += rows.weights[i];
  }
  rows = {rows.values(all, firsts), array_of(weights)};
}

/// Leaves in `rows` the features that vary, each with mean 0 and variance 1 where it is observed.
Standardization standardize(HeldRows& rows, const Model& model) {
  const Index d = model.n_features;
  const auto average = [&](const auto& term) {
    Array sums = Array::Zero(d);
    Array weights = Array::Zero(d);
    for (Index i = 0; i < rows.values.cols(); ++i) {
      if (i % 64 == 0) checkpoint();
      const auto row = rows.values.col(i).array();
      sums += rows.weights[i] * row.isNaN().select(0, term(row));
      weights += rows.weights[i] * (!row.isNaN()).cast<double>();
    }
    return Array((weights > 0).select(sums / weights, 0));
  };
  // In a unit of about its deviation, no square of a column overflows.
  const Array unit =
      (array_of(model.feature_deviations) / array_of(model.scale)).unaryExpr([](double size) {
        return size > 0 ? unit_for(size) : 1;
      });
  const Array mean = average([&](const auto& row) { return row * unit; });
  Array variance = average([&](const auto& row) { return (row * unit - mean).square(); });
  variance(model.report.constant_features).setZero();
  Standardization units{{}, mean / unit, {}};
  for (Index j = 0; j < d; ++j) {
    if (variance[j] > 0) units.varying.push_back(j);
  }
  units.deviation = (variance.sqrt() / unit)(units.varying);
  rows.values = Matrix(rows.values(units.varying, all));
  rows.values.array().colwise() -= Array(units.mean(units.varying));
  rows.values.array().colwise() /= units.deviation;
  return units;
}

/// Whether most values occur once in their column, so that equal rows cannot have met by chance.
bool is_continuous(const Matrix& values) {
  Index observed = 0;
  Index distinct = 0;
  std::vector<double> seen;
  for (const auto column : values.rowwise()) {
    checkpoint();
    seen.clear();
    std::copy_if(column.begin(), column.end(), std::back_inserter(seen),
                 [](double value) { return !std::isnan(value); });
    std::sort(seen.begin(), seen.end());
    observed += seen.end() - seen.begin();
    distinct += std::unique(seen.begin(), seen.end()) - seen.begin();
  }
  return 4 * distinct > 3 * observed;
}

/// The weights as evidence for the factors. If each copy of a few rows counted, the factors would
/// learn those rows by heart. Few-valued rows are another matter: their counts are the data.
Array evidence_of(const HeldRows& rows) {
  const Index d = rows.values.rows();
  const Index n = rows.values.cols();
  const double share = real(n) / rows.weights.sum();
  const bool copies =
      share < 1 && (n <= d || (n <= plenty_of_rows * d && is_continuous(rows.values)));
  return rows.weights * (copies ? share : 1);
}

/// The loadings of the PCA with each gap at its column's mean.
Matrix rough_loadings(const Incomplete& data) {
  const Index rank = most_factors(data);
  const Index d = data.values.rows();
  if (rank == 0) return Matrix(0, d);
  Options options;
  options.n_components = rank;
  options.missing = Missing::zero;
  const auto model =
      fit({view_of(mat(data.values).t())}, {data.weights.data(), data.weights.size()}, options)
          .model;
  return array_of(model->deviations).matrix().asDiagonal() *
         Matrix::Map(model->components.data(), d, rank).transpose();
}

/// The PCA of rows that are already scaled, clipped and weighted as `options` ask.
std::shared_ptr<Model> decompose(HeldRows rows, const Model& start, Options options) {
  rows.values(start.report.empty_features, all).setConstant(gap);
  options.missing = Missing::mean;
  options.standardize = false;
  options.missing_values = gap;
  options.clip = options.halflife = std::numeric_limits<double>::infinity();
  if (options.n_components.rule == Components::all) options.n_components = start.n_components;
  return fit(rows.view(), rows.weight_view(), options).model;
}

/// Gives `model`, which is of rows as `start` reads them, the features of the data itself.
void restore_features(Model& model, Model start, const ExpectedRows& expected, bool center) {
  const auto change = [](std::vector<double>& values) {
    return Array::Map(values.data(), static_cast<Index>(values.size()));
  };
  const bool clips = std::isfinite(start.clip);
  if (!clips) change(start.feature_deviations) = expected.deviation * array_of(start.scale);
  if (center && clips) change(start.clipped_mean) += expected.mean;
  if (center && !clips) {
    change(start.mean_low) += expected.mean * array_of(start.scale);
    for (Index j = 0; j < start.n_features; ++j) carry(start.mean[j], start.mean_low[j]);
    change(start.fill).setZero();
  }
  for (const auto field : {&Model::mean, &Model::mean_low, &Model::scale, &Model::fill,
                           &Model::feature_deviations, &Model::clipped_mean}) {
    model.*field = std::move(start.*field);
  }
  model.n_samples = start.n_samples;
  model.single = start.single;
  model.missing = Missing::iterative;
  model.missing_values = start.missing_values;
  model.clip = start.clip;
  model.report.constant_features = std::move(start.report.constant_features);
  model.report.n_missing = start.report.n_missing;
  model.projection = std::make_shared<Projection>(model, true);
}

}  // namespace

Fit fit_iteratively(const DataView& x, WeightView weights, const Options& options) {
  // The fit with each gap at its column's mean checks the input, and settles the scales.
  Options by_means = options;
  by_means.missing = Missing::mean;
  const std::shared_ptr<Model> start = fit(x, weights, by_means).model;
  start->missing = Missing::iterative;
  if (start->report.n_missing == 0) return {start, {}};

  begin_stage("filling gaps");
  HeldRows rows = collect(x, weights, *start, options);
  merge_copies(rows);
  const Standardization units = standardize(rows, *start);
  if (!rows.values.hasNaN()) return {start, {}};
  const bool wide =
      rows.values.cols() <= rows.values.rows() && options.n_components.rule != Components::mle;
  Array evidence = evidence_of(rows);
  Incomplete data(std::move(rows.values), std::move(evidence));

  const double tolerance = options.tol > 0 ? options.tol : start->single ? 1e-5 : 1e-7;
  const Matrix loadings = rough_loadings(data);
  begin_stage("filling gaps");
  const FactorFit found = fit_factors(data, loadings, tolerance);
  ExpectedRows expected =
      expected_rows(std::move(data), rows.weights, found.factors, units, options.center, wide);
  const std::shared_ptr<Model> model = decompose(std::move(expected.rows), *start, options);
  restore_features(*model, std::move(*start), expected, options.center);
  model->report.converged = found.converged;
  return {model, {}};
}

}  // namespace eigenpca::detail
