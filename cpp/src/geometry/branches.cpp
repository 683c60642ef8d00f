// Straight parts, as a mixture of Gaussians in which each point belongs to one part.
//
// Cutting an even, straight bar in two gains exactly the likelihood that it costs to say which half
// each point is in, while cutting at a bend, a fork or a gap gains more. So the cloud is cut into
// many pieces, the cheapest pair is merged until one is left, and the best stage on the way wins.
#include <Eigen/LU>
#include <numeric>

#include "base/parallel.hpp"
#include "geometry/axes.hpp"
#include "geometry/scatter.hpp"
#include "geometry/tree.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail::geometry {
namespace {

using Parts = std::vector<Scatter>;

constexpr Index sample_size = 4096;
constexpr Index most_pieces = 128;
constexpr double least_points = 5;

/// The points of each part that has any, in the order of the parts.
std::vector<Rows> members_of(const Rows& labels, std::size_t count) {
  std::vector<Rows> members(count);
  for (Index i = 0; i < static_cast<Index>(labels.size()); ++i) members[labels[i]].push_back(i);
  members.erase(std::remove(members.begin(), members.end(), Rows()), members.end());
  return members;
}

class Mixture {
 public:
  explicit Mixture(Cloud sample) : sample_(std::move(sample)) {
    // No part is thinner than the spacing of the points, or each row of pixels would be a part.
    const Tree tree(sample_);
    Array spacings(std::min<Index>(sample_.size(), 256));
    for (Index i = 0; i < spacings.size(); ++i) {
      spacings[i] = std::min(tree.spacing2(sample_.point(i).data()), 16.0);
    }
    const double blur = std::max(0.25 * Selector().median(spacings), 1e-13);
    blur_ = Vec3(blur, blur, sample_.dims == 3 ? blur : 1).asDiagonal();
  }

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

 private:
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
    const double penalty = (sample_.dims == 2 ? 3 : 5) * std::log(real(sample_.size()));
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

  Cloud sample_;
  Mat3 blur_;
};

}  // namespace
}  // namespace eigenpca::detail::geometry

eigenpca::plain::Branches eigenpca::plain::branches(const DenseView& points,
                                                    const RunOptions& options) {
  using namespace detail;
  using namespace detail::geometry;
  const Call call(options.n_jobs, &options.progress);
  const Cloud cloud = read_cloud(points, "points", 2);
  Cloud centred = cloud;
  centred.centre();
  const Mixture mixture(centred.subset(sample_rows(cloud.size(), sample_size)));
  const Parts parts = mixture.choose();
  std::vector<Rows> members = members_of(mixture.classify(centred, parts), parts.size());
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
