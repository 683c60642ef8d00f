// The inliers of a cloud by trimming, by MCD or by projection pursuit.
#include "geometry/robust.hpp"

#include <Eigen/Geometry>
#include <numeric>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "geometry/scatter.hpp"
#include "stats/gaussian.hpp"
#include "stats/mcd.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// Repeats inliers = choose(their pose, them) until nothing changes.
Rows settle(const Cloud& cloud, Rows inliers, FunctionRef<Rows(const Pose&, const Rows&)> choose) {
  for (int round = 0; round < 50; ++round) {
    checkpoint();
    Rows next = choose(fit_pose(cloud.subset(inliers)), inliers);
    if (next == inliers || next.size() < 2) break;
    inliers = std::move(next);
  }
  return inliers;
}

/// Distances below this are rounding, and make no point an outlier.
double least_limit(const Cloud& cloud, const Pose& pose) {
  return 8 * rounding_along(cloud, pose, Vec3::Ones());
}

/// 3.5 standard deviations, each 1.4826 median absolute deviations.
constexpr double robust_width = 3.5 * 1.4826;

Rows trim(const Cloud& cloud) {
  Selector selector;
  const auto beyond = [&](const Array& distances, double medians, double least) -> Array {
    return distances - std::max(medians * selector.median(distances), least);
  };
  // Far points would draw the first axis through themselves and so have no residual. The first fit
  // leaves out those that lie far from the median, which is the origin.
  const Rows central = rows_within(beyond(cloud.x.rowwise().norm(), 3, 0), 0);
  return settle(cloud, central, [&](const Pose& pose, const Rows& /*inliers*/) {
    const Matrix along = project(cloud.x, pose);
    const double least = least_limit(cloud, pose);
    const Array residuals = (along.col(1).array().square() + along.col(2).array().square()).sqrt();
    return rows_within(
        beyond(residuals, 3, least).max(beyond(along.col(0).array().abs(), robust_width, least)),
        0);
  });
}

void distances_from(const Cloud& cloud, const Vec3& normal, double level, Array& distances) {
  const auto term = [&](Index j) { return cloud.x.col(j).array() * normal[j]; };
  distances = (term(0) + term(1) + term(2) - level).abs();
}

struct Slab {
  Vec3 normal = Vec3::Zero();
  double level = 0;
  double scale = infinity;  ///< The median distance from its middle plane.
};

/// Of the planes through random points, the one that a `share` of the points lie nearest to. If
/// `across` is not zero, the planes are parallel to it. No plane is found if all are degenerate.
Slab thinnest_slab(const Cloud& cloud, const Vec3& across, double share) {
  const Cloud sample = cloud.subset(sample_rows(cloud.size(), 500));
  // More than the points that define a plane, which always lie in it.
  const Index rank = std::min(std::max((sample.size() + cloud.dims) / 2,
                                       static_cast<Index>(share * real(sample.size())) - 1),
                              sample.size() - 1);
  Random random;
  Selector selector;
  Array distances;
  Slab best;
  for (int trial = 0; trial < 300; ++trial) {
    const auto any = [&] { return sample.point(random.below(sample.size())); };
    const Vec3 first = any();
    const Vec3 edge = any() - first;
    const Vec3 other = across.isZero(0) ? Vec3(any() - first) : across;
    Vec3 normal = edge.cross(other);
    if (!(normal.norm() > 1e-6 * edge.norm() * other.norm())) continue;
    normal.normalize();
    distances_from(sample, normal, normal.dot(first), distances);
    const double better = best.scale * (1 - 1e-9);  // so that rounding does not decide a tie
    if ((distances < better).count() <= rank) continue;
    best = {normal, normal.dot(first),
            selector.at_rank(distances.data(), sample.size(), rank).value};
  }
  return best;
}

// The direction of least robust scale is sought first and the main axis last. A maximum of the
// scale is too flat to place an axis within a degree, while a minimum is sharp.
Rows pursue(const Cloud& cloud, double share) {
  // A heap of sentinels lies in every plane through it, so the search is among the points near the
  // median, which is the origin.
  constexpr double remote = 10;
  Array excess = cloud.remoteness() - remote;  // positive for the points that are left out
  Array distances;
  Vec3 across(0, 0, cloud.dims == 2 ? 1 : 0);
  for (Index found = 1; found < cloud.dims; ++found) {
    const Slab slab =
        thinnest_slab(cloud.subset(rows_within(excess, 0)), across, found == 1 ? share : 0.5);
    if (slab.scale == infinity) break;
    distances_from(cloud, slab.normal, slab.level, distances);
    excess = excess.max(distances - robust_width * slab.scale - 8 * epsilon * std::abs(slab.level));
    across = slab.normal;
  }
  Selector selector;
  return settle(cloud, rows_within(excess, 0), [&](const Pose& pose, const Rows& inliers) {
    const Cloud used = cloud.subset(inliers);
    excess.setZero();
    for (Index a = 0; a < cloud.dims; ++a) {
      const Vec3 axis = pose.axes.row(a);
      // A clump in line with the object lies in every slab, and drags the mean along the axis.
      const double level = selector.median(Vector(used.x.lazyProduct(axis)));
      distances_from(used, axis, level, distances);
      const double limit = robust_width * selector.median(distances) + least_limit(cloud, pose);
      distances_from(cloud, axis, level, distances);
      excess = excess.max(distances - limit);
    }
    return rows_within(excess, 0);
  });
}

/// Adds the outliers that lie nearest to the inliers' fit, until there are `count` points.
Rows fill_up(const Cloud& cloud, const Rows& inliers, Index count) {
  if (static_cast<Index>(inliers.size()) >= count) return inliers;
  Array squares = cloud.x.rowwise().squaredNorm();
  if (inliers.size() >= 2) {
    Gaussian gaussian;
    gaussian.fit(cloud, inliers);
    gaussian.distances(cloud, squares);
  }
  for (const Index i : inliers) squares[i] = -1;
  Rows rows(cloud.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::nth_element(rows.begin(), rows.begin() + count - 1, rows.end(), [&](Index a, Index b) {
    return std::pair(squares[a], a) < std::pair(squares[b], b);
  });
  rows.resize(count);
  std::sort(rows.begin(), rows.end());
  return rows;
}

/// For points that each count once.
Rows inliers_of(Cloud cloud, Robust method, double max_outliers) {
  const Index n = cloud.size();
  const Index least = n - static_cast<Index>(max_outliers * real(n) * (1 + 4 * epsilon));
  // With so few points, none can be told to be an outlier.
  if (n <= cloud.dims + 1 || least == n) return rows_within(Array::Zero(n), 0);
  cloud.centre_robustly();
  const Rows core = method == Robust::mcd    ? fit_mcd(cloud, least).inliers
                    : method == Robust::trim ? trim(cloud)
                                             : pursue(cloud, 1 - max_outliers);
  return fill_up(cloud, complete_outline(cloud, core), least);
}

/// Each point as many times as it counts. Where that would be too many, or no whole number, they
/// are drawn in proportion by systematic sampling, and a light point may be missed.
Rows repeat_by_weight(const Array& weights) {
  const double most = std::max(real(weights.size()), std::min(16 * real(weights.size()), 1e6));
  const bool whole = weights.sum() <= most && (weights == weights.floor()).all();
  const Array relative = weights / weights.maxCoeff();
  const Array counts = whole ? weights : Array(relative * (most / relative.sum()));
  Rows rows;
  double due = 0.5;  // rounds each running total to the nearest count
  for (Index i = 0; i < counts.size(); ++i) {
    due += counts[i];
    rows.resize(static_cast<std::size_t>(due), i);
  }
  return rows;
}

}  // namespace

Rows find_inliers(const Cloud& cloud, Robust method, double max_outliers) {
  if (!cloud.is_weighted()) return inliers_of(cloud, method, max_outliers);
  const Rows copies = repeat_by_weight(cloud.weights);
  Cloud repeated = cloud.subset(copies);
  repeated.weights.resize(0);
  const Rows kept = inliers_of(repeated, method, max_outliers);

  // A point that was missed is an inlier if it lies in the box of those that were kept.
  Cloud fitted = repeated.subset(kept);
  fitted.centre();
  const Pose pose = fit_pose(fitted);
  const Matrix along = project(fitted.x, pose);
  const Vec3 low = along.colwise().minCoeff();
  const Vec3 high = along.colwise().maxCoeff();
  Array left_out(cloud.size());
  for (Index i = 0; i < cloud.size(); ++i) {
    const Vec3 place = pose.axes * ((cloud.point(i) - fitted.origin) * fitted.unit - pose.mean);
    left_out[i] = (low - place).cwiseMax(place - high).maxCoeff() - least_limit(fitted, pose);
  }
  for (const Index i : copies) left_out[i] = 1;
  for (const Index copy : kept) left_out[copies[copy]] = 0;
  return rows_within(left_out, 0);
}

}  // namespace eigenpca::detail::geometry

eigenpca::Robust eigenpca::parse_robust(const std::string& name) {
  if (name == "trim") return Robust::trim;
  if (name == "mcd") return Robust::mcd;
  if (name == "pursuit") return Robust::pursuit;
  detail::refuse("robust is '", name, "', but it must be 'trim', 'mcd', 'pursuit' or None.");
}
