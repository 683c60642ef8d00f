// A row's projection on a - b is the difference of its products with a and with b. So one thin
// pass, against a few anchor rows, gives its projections on the directions through all their pairs.
#include "model/outlyingness.hpp"

#include "base/cost.hpp"
#include "eigenpca/blocks.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"
#include "stats/select.hpp"
#include "stats/shorth.hpp"

namespace eigenpca::detail {
namespace {

constexpr Index most_anchors = 24;  // 276 pairs, where ROBPCA draws 250
/// The columns' medians and spreads come from this many rows, or fewer if they are wide.
constexpr Index most_probes = 256;
constexpr Index probe_values = Index{1} << 18;

/// The rows at those `places` among the draws, as they are, with NaN for gaps.
Matrix read_rows(const Model& model, const DataView& x, const Rows& draws, const Rows& places) {
  const Index d = x.cols();
  const TypedFrame<double> identity(Frame::identity(d));
  Matrix rows = Matrix::Zero(d, static_cast<Index>(places.size()));
  for_row_blocks(x, [&](const DataView& block, Index first) {
    const Source source(block, {}, model.missing_values, first);
    for (Index i = 0; i < rows.cols(); ++i) {
      const Index row = draws[places[i]] - first;
      if (row >= 0 && row < block.rows())
        source.read({row, 1}, {0, d}, identity.affine(), mat(rows).t().middle_rows(i, 1));
    }
  });
  if (model.missing == Missing::zero) rows = rows.array().isNaN().select(0, rows);
  return rows;
}

/// Gives `model` the medians of `probes` (one a column) in place of its means and, where the rule
/// divides by deviations, their median absolute deviations. Outliers sway neither.
void set_robust_frame(Model& model, const Matrix& probes, Standardize::Rule rule) {
  constexpr double mad_to_deviation = 1.482602218505602;  // for normal data
  const bool by_deviation = rule == Standardize::deviation || rule == Standardize::pareto;
  Selector selector;
  std::vector<double> values;
  for (Index j = 0; j < probes.rows(); ++j) {
    values.clear();
    std::copy_if(probes.row(j).begin(), probes.row(j).end(), std::back_inserter(values),
                 [](double value) { return !std::isnan(value); });
    if (values.empty()) continue;
    model.mean[j] = selector.median(values);
    model.mean_low[j] = 0;
    model.fill[j] = model.missing == Missing::zero ? -model.mean[j] : 0;
    if (!by_deviation) continue;
    for (double& value : values) value = std::abs(value - model.mean[j]);
    // A column that mostly holds one value has no such spread, and keeps its ordinary scale.
    const double spread = mad_to_deviation * selector.median(values);
    if (spread > 0) model.scale[j] = rule == Standardize::pareto ? std::sqrt(spread) : spread;
  }
}

/// Makes the first `count` probes, scaled to length 1, the components. Returns their lengths.
Vector set_anchors(Model& model, const Matrix& probes, Index count) {
  model.n_components = count;
  model.components.resize(count * model.n_features);
  model.deviations.assign(count, 1);
  model.clip = Options().clip;
  model.clipped_mean.clear();
  auto anchors = Matrix::Map(model.components.data(), model.n_features, count);
  Vector lengths(count);
  for (Index a = 0; a < count; ++a) {
    const Array z = (probes.col(a).array() - array_of(model.mean)) / array_of(model.scale);
    anchors.col(a) = z.isFinite().select(z, 0);
    lengths[a] = anchors.col(a).stableNorm();
    if (lengths[a] > 0) anchors.col(a) /= lengths[a];
  }
  model.projection = std::make_shared<Projection>(model);
  return lengths;
}

/// Replaces each projection by its distance from the median, in median distances. If most rows
/// share one value, or any overflows, the direction says nothing.
void to_distances(Array& projections, Selector& selector) {
  if (projections.allFinite()) {
    projections = (projections - selector.median(projections)).abs();
    const double spread = selector.median(projections);
    projections /= spread;
    if (spread > 0) return;
  }
  projections.setZero();
}

}  // namespace

Array outlyingness(const Model& model, const DataView& x, const Rows& draws,
                   const Options& options) {
  const auto n = static_cast<Index>(draws.size());
  const Rows places =
      sample_rows(n, std::clamp(probe_values / x.cols(), most_anchors, most_probes));
  const Index count = std::min(n, most_anchors);
  Model anchored = model;
  Vector lengths;
  {
    const Matrix probes = read_rows(model, x, draws, places);
    set_robust_frame(anchored, probes, options.standardize.rule);
    lengths = set_anchors(anchored, probes, count);
  }
  const Matrix products = scores_of(anchored, x, draws, options);

  Matrix worst = Matrix::Zero(n, count);
  const int threads = threads_for(8 * read_seconds(real(n * count * count)));
  parallel_for(count, threads, [&](Index a) {
    Selector selector;
    for (Index b = 0; b < a; ++b) {
      const double longer = std::max(lengths[a], lengths[b]);
      Array along =
          products.col(a) * (lengths[a] / longer) - products.col(b) * (lengths[b] / longer);
      to_distances(along, selector);
      // In many dimensions, every row is extreme along a direction through itself.
      along[places[a]] = along[places[b]] = 0;
      worst.col(a) = worst.col(a).cwiseMax(along.matrix());
    }
  });
  return worst.rowwise().maxCoeff();
}

// In whitened data, the direction that best parts two groups is that of either one's mean. So each
// direction starts at a row, and moves to the mean of the rows that lie farthest along it.
Array clump_outlyingness(const Matrix& scores, Index clean) {
  constexpr int steps = 8;
  constexpr double nearer_share = 0.8;
  constexpr double tail_from = 0.9;  // MCD copes with a smaller clump
  const Index n = scores.rows();
  Selector selector;
  // Rows that are far out already would draw every direction to themselves.
  const Array lengths = scores.rowwise().norm();
  const double reach = selector.at_rank(lengths.data(), n, clean - 1).value;
  const Matrix bounded = scores.array().colwise() * (lengths > reach).select(reach / lengths, 1);
  Matrix directions = bounded(sample_rows(n, most_anchors), Eigen::placeholders::all).transpose();
  for (int step = 0; step < steps; ++step) {
    Matrix leading = product(mat(bounded), mat(directions));
    for (auto along : leading.colwise())
      along = (along.array() >= selector.quantile(along.data(), n, nearer_share)).cast<double>();
    directions = product(mat(bounded).t(), mat(leading));
  }
  const Matrix projections = product(mat(scores), mat(directions));
  // One direction is kept: a clump shrinks the spread in all others, and clean rows would look far.
  Array best = Array::Zero(n);
  double farthest = 0;
  for (const auto& along : projections.colwise()) {
    // Unlike the median and its deviation, this is not moved by a clump, far or near.
    const auto [centre, half] = shortest_interval(along, clean);
    if (half == 0) continue;
    const Array distances = (along.array() - centre).abs() / half;
    const double tail = selector.quantile(distances.data(), n, tail_from);
    if (tail > farthest) best = distances;
    farthest = std::max(farthest, tail);
  }
  return best;
}

}  // namespace eigenpca::detail
