// Straight parts, as a mixture of Gaussians in which each point belongs to one part.
//
// Cutting an even, straight bar in two gains exactly the likelihood that it costs to say which half
// each point is in, while cutting at a bend, a fork or a gap gains more. So the cloud is cut into
// many pieces, the cheapest pair is merged until one is left, and the best stage on the way wins.
// Its parts are then fitted as bars, which may overlap.
#include <Eigen/LU>
#include <numeric>

#include "base/parallel.hpp"
#include "geometry/axes.hpp"
#include "geometry/bars.hpp"
#include "geometry/neighbours.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail::geometry {
namespace {

constexpr Index sample_size = 4096;
constexpr Index most_pieces = 128;
constexpr double least_points = 5;
/// A stray lies this many standard deviations from every part, which no normal point does.
constexpr double stray_deviations = 5.5;

/// The points of each part that has any, in the order of the parts.
std::vector<Rows> members_of(const Rows& labels, std::size_t count) {
  std::vector<Rows> members(count);
  for (Index i = 0; i < static_cast<Index>(labels.size()); ++i) {
    if (labels[i] >= 0) members[labels[i]].push_back(i);
  }
  members.erase(std::remove(members.begin(), members.end(), Rows()), members.end());
  return members;
}

/// The points that the parts are fitted to: a sample without its isolated points.
struct Core {
  Cloud points;
  double isolation2;  ///< The squared distance from the others at which a point is isolated.
};

/// Also leaves the centred cloud in the unit of the sample, which a sentinel must not set.
Core core_of(Cloud& cloud) {
  constexpr double farthest = 1e6;  // times the usual distance: sums of squares resolve no more
  constexpr double ordinary = 0.9;
  constexpr double isolated = 10;  // times the ordinary radius of the smallest part
  Cloud sample = cloud.subset(sample_rows(cloud.size(), sample_size));
  sample = sample.subset(rows_within(sample.remoteness(), farthest));
  sample.rescale();
  cloud.x *= sample.unit / cloud.unit;
  cloud.unit = sample.unit;

  const Cloud sites = sample.subset(distinct_points(sample));
  const auto k = static_cast<Index>(least_points) + 1;
  if (sites.size() < 2 * k) return {sample, infinity};
  const Tree tree(sites);
  const NeighbourGraph graph(tree, k);
  Array radii2(sites.size());
  for (Index i = 0; i < graph.size(); ++i) radii2[graph.point(i).row] = graph.radius2(i);
  const auto rank = static_cast<Index>(ordinary * real(sites.size() - 1));
  const double limit =
      isolated * isolated * Selector().at_rank(radii2.data(), sites.size(), rank).value;
  if (radii2.maxCoeff() <= limit) return {sample, limit};
  Array own(sample.size());
  for (Index i = 0; i < own.size(); ++i)
    own[i] = radii2[tree.closest(sample.point(i).data()).point->row];
  return {sample.subset(rows_within(own, limit)), limit};
}

class Mixture {
 public:
  Mixture(const Cloud& sample, double blur)
      : sample_(sample), blur_(Vec3(blur, blur, sample.dims == 3 ? blur : 1).asDiagonal()) {}

  Parts choose() const {
    Rows all(sample_.size());
    std::iota(all.begin(), all.end(), 0);
    Parts parts;
    cut(all.data(), all.data() + all.size(), parts);
    Parts best = parts;
    while (true) {
      checkpoint();
      refine(parts, 2);
      // Points move between parts after every merge once the parts are few.
      const std::size_t target = parts.size() - std::max<std::size_t>(1, parts.size() / 4);
      const auto count = static_cast<Index>(parts.size());
      Matrix rises = Matrix::Constant(count, count, not_a_number);
      while (parts.size() > target) {
        if (score(parts) <= score(best)) best = parts;
        if (parts.size() == 1) {
          refine(best, 20);
          return best;
        }
        merge_cheapest(parts, rises);
      }
    }
  }

 private:
  /// The likeliest part of each point.
  Rows classify(const Cloud& cloud, const Parts& parts) const {
    constexpr Index block = 256;
    std::vector<std::pair<Mat3, double>> models;
    for (const Scatter& part : parts) {
      models.emplace_back(shape(part).inverse(), 2 * cost(part, 1) / part.weight());
    }
    Rows labels(cloud.size());
    const Index blocks = (cloud.size() + block - 1) / block;
    const double work = real(cloud.size()) * real(static_cast<Index>(parts.size()));
    parallel_for(blocks, threads_for(2e-9 * work), [&](Index b) {
      if (b % 256 == 255) checkpoint(real(b) / real(blocks));
      const Index count = std::min(block, cloud.size() - b * block);
      const double* at = cloud.x.data() + b * block;
      const Index stride = cloud.size();
      double least[block];
      double chosen[block] = {};
      std::fill_n(least, count, infinity);
      for (Index p = 0; p < static_cast<Index>(parts.size()); ++p) {
        const Vec3 mean = parts[p].mean();
        const auto [w, offset] = models[p];
        for (Index i = 0; i < count; ++i) {
          const double x = at[i] - mean[0];
          const double y = at[stride + i] - mean[1];
          const double z = at[2 * stride + i] - mean[2];
          const double value = x * (w(0, 0) * x + 2 * w(0, 1) * y + 2 * w(0, 2) * z) +
                               y * (w(1, 1) * y + 2 * w(1, 2) * z) + z * w(2, 2) * z + offset;
          // Written without a conditional store, so that the loop is vectorised.
          chosen[i] = std::max(value < least[i] ? real(p) : 0.0, +chosen[i]);
          least[i] = std::min(value, +least[i]);
        }
      }
      for (Index i = 0; i < count; ++i) labels[b * block + i] = static_cast<Index>(chosen[i]);
    });
    return labels;
  }

  Mat3 shape(const Scatter& part) const { return part.covariance(part.weight()) + blur_; }

  /// The negative log-likelihood, less a constant. Weighting the cost of the labels by a little
  /// over 1 makes a straight bar cheaper whole than cut, however many points it has.
  double cost(const Scatter& part, double label_weight = 1.15) const {
    const double n = part.weight();
    const double volume = std::max(shape(part).determinant(), 1e-300);
    return n * (0.5 * std::log(volume) - label_weight * std::log(n));
  }

  /// With Schwarz's penalty for each part's parameters.
  double score(const Parts& parts) const {
    const double penalty = part_penalty(sample_.dims, sample_.size());
    double sum = 0;
    for (const Scatter& part : parts) sum += cost(part) + penalty;
    return sum;
  }

  /// Halves a set of points across its main axis until the pieces are small.
  void cut(Index* first, Index* last, Parts& pieces) const {
    Scatter piece;
    for (const Index* i = first; i < last; ++i) piece.add(sample_.point(*i));
    if (last - first > std::max<Index>(16, 3 * sample_.size() / (2 * most_pieces))) {
      const Vec3 axis = spectrum_of(piece.covariance(1)).axes.row(0);
      const double level = axis.dot(piece.mean());
      Index* const middle =
          std::partition(first, last, [&](Index i) { return axis.dot(sample_.point(i)) < level; });
      if (middle != first && middle != last) {
        cut(first, middle, pieces);
        return cut(middle, last, pieces);
      }
    }
    pieces.push_back(piece);
  }

  /// Gives each point to its likeliest part and refits. Parts left with too few points dissolve.
  void refine(Parts& parts, int rounds) const {
    Rows previous;
    for (int round = 0; round < rounds && parts.size() > 1; ++round) {
      Rows labels = classify(sample_, parts);
      if (labels == previous) break;
      Parts next(parts.size());
      for (Index i = 0; i < sample_.size(); ++i) next[labels[i]].add(sample_.point(i));
      Parts kept;
      double stranded = 0;
      for (const Scatter& part : next) {
        if (part.weight() >= least_points) {
          kept.push_back(part);
        } else {
          stranded += part.weight();
        }
      }
      if (kept.empty()) break;
      // Scores compare only if the parts hold every point, so stranded points get another round.
      if (stranded > 0) rounds = std::max(rounds, round + 2);
      parts = std::move(kept);
      previous = std::move(labels);
    }
  }

  /// `rises` remembers what merging each pair costs; NaN is unknown.
  void merge_cheapest(Parts& parts, Matrix& rises) const {
    const auto count = static_cast<Index>(parts.size());
    Array costs(count);
    for (Index p = 0; p < count; ++p) costs[p] = cost(parts[p]);
    Index kept = 0;
    Index gone = 1;
    for (Index b = 1; b < count; ++b) {
      for (Index a = 0; a < b; ++a) {
        double& rise = rises(a, b);
        if (std::isnan(rise)) rise = cost(parts[a] + parts[b]) - costs[a] - costs[b];
        if (rise < rises(kept, gone)) std::tie(kept, gone) = std::pair(a, b);
      }
    }
    parts[kept] = parts[kept] + parts[gone];
    parts[gone] = parts.back();
    parts.pop_back();
    for (Index p = 0; p < count; ++p) {
      rises(p, kept) = rises(kept, p) = rises(p, gone) = rises(gone, p) = not_a_number;
    }
  }

  const Cloud& sample_;
  Mat3 blur_;
};

/// No part is thinner than the spacing of the points, or each row of pixels would be a part.
double blur_of(const Cloud& sample, const Tree& tree) {
  Array spacings(std::min<Index>(sample.size(), 256));
  for (Index i = 0; i < spacings.size(); ++i) {
    spacings[i] = std::min(tree.spacing2(sample.point(i).data()), 16.0);
  }
  return std::max(0.25 * Selector().median(spacings), 1e-13 * sample.x.cwiseAbs2().maxCoeff());
}

/// The points of each part. Strays are in none.
std::vector<Rows> split_into_parts(Cloud cloud) {
  cloud.centre_robustly();
  const Core core = core_of(cloud);
  const Tree tree(core.points);
  const double blur = blur_of(core.points, tree);
  const Bars bars(core.points, Mixture(core.points, blur).choose(), blur);
  const double isolation2 =
      std::min(core.isolation2, 16.0);  // the sample's coordinates are below 2
  Rows labels(cloud.size());
  const double work = real(cloud.size()) * real(static_cast<Index>(bars.size()));
  for_parts(cloud.size(), threads_for(5e-9 * work), [&](Index /*part*/, Range range) {
    for_tiles(range, 8192, [&](Range tile) {
      for (Index i = tile.begin; i < tile.end(); ++i) {
        const Vec3 point = cloud.point(i);
        const bool stray = bars.remoteness(point) > stray_deviations * stray_deviations &&
                           tree.closest(point.data()).distance2 > isolation2;
        labels[i] = stray ? -1 : bars.likeliest(point);
      }
    });
  });
  return members_of(labels, bars.size());
}

}  // namespace
}  // namespace eigenpca::detail::geometry

eigenpca::plain::Branches eigenpca::plain::branches(const DenseView& points,
                                                    const RunOptions& options) {
  using namespace detail;
  using namespace detail::geometry;
  const Call call(options.n_jobs, &options.progress);
  const Cloud cloud = read_cloud(points, "points", 2);
  std::vector<Rows> members = split_into_parts(cloud);
  std::sort(members.begin(), members.end(), [](const Rows& a, const Rows& b) {
    return a.size() != b.size() ? a.size() > b.size() : a[0] < b[0];
  });
  Branches out{Arrays::Labels(cloud.total, -1), {}};
  for (const Rows& part : members) {
    for (const Index i : part)
      out.labels[cloud.row(i)] = static_cast<std::int64_t>(out.axes.size());
    out.axes.push_back(describe(cloud.subset(part), {}));
  }
  return out;
}
