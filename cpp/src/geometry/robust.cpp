// The inliers of a cloud by trimming, by MCD or by projection pursuit.
#include <Eigen/Geometry>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "geometry/axes.hpp"
#include "geometry/scatter.hpp"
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

Rows trim(const Cloud& cloud) {
  Selector selector;
  const auto near = [&](const Array& distances, double least) {
    return rows_within(distances, std::max(3 * selector.median(distances), least));
  };
  // Far points would draw the first axis through themselves and so have no residual. The first fit
  // leaves them out; those that lie along the axis come back.
  Array squares = Array::Zero(cloud.size());
  for (Index j = 0; j < cloud.dims; ++j) {
    squares += (cloud.x.col(j).array() - selector.median(cloud.x.col(j))).square();
  }
  return settle(cloud, near(squares.sqrt(), 0), [&](const Pose& pose, const Rows& /*inliers*/) {
    const Matrix along = project(cloud, pose);
    return near((along.col(1).array().square() + along.col(2).array().square()).sqrt(),
                least_limit(cloud, pose));
  });
}

/// Pursuit keeps 3.5 standard deviations, each 1.4826 median absolute deviations.
constexpr double pursuit_width = 3.5 * 1.4826;

void distances_from(const Cloud& cloud, const Vec3& normal, double level, Array& distances) {
  const auto term = [&](Index j) { return cloud.x.col(j).array() * normal[j]; };
  distances = (term(0) + term(1) + term(2) - level).abs();
}

struct Slab {
  Vec3 normal = Vec3::Zero();
  double level = 0;
  double scale = infinity;  ///< The median distance from its middle plane.
};

/// Of the planes through random points, the one that half of the points lie nearest to. If
/// `across` is not zero, the planes are parallel to it. No plane is found if all are degenerate.
Slab thinnest_slab(const Cloud& cloud, const Vec3& across) {
  const Cloud sample = cloud.subset(sample_rows(cloud.size(), 500));
  // More than the points that define a plane, which always lie in it.
  const Index rank = std::min((sample.size() + cloud.dims) / 2, sample.size() - 1);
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
Rows pursue(const Cloud& cloud) {
  Array excess = Array::Zero(cloud.size());  // how far each point lies outside the slabs
  Array distances;
  Vec3 across(0, 0, cloud.dims == 2 ? 1 : 0);
  for (Index found = 1; found < cloud.dims; ++found) {
    const Slab slab = thinnest_slab(cloud.subset(rows_within(excess, 0)), across);
    if (slab.scale == infinity) break;
    distances_from(cloud, slab.normal, slab.level, distances);
    excess =
        excess.max(distances - pursuit_width * slab.scale - 8 * epsilon * std::abs(slab.level));
    across = slab.normal;
  }
  Selector selector;
  return settle(cloud, rows_within(excess, 0), [&](const Pose& pose, const Rows& inliers) {
    const Cloud used = cloud.subset(inliers);
    excess.setZero();
    for (Index a = 0; a < cloud.dims; ++a) {
      const Vec3 axis = pose.axes.row(a);
      distances_from(used, axis, axis.dot(pose.mean), distances);
      const double limit = pursuit_width * selector.median(distances) + least_limit(cloud, pose);
      distances_from(cloud, axis, axis.dot(pose.mean), distances);
      excess = excess.max(distances - limit);
    }
    return rows_within(excess, 0);
  });
}

}  // namespace

Rows find_inliers(const Cloud& cloud, Robust method) {
  if (method == Robust::mcd) return fit_mcd(cloud).inliers;
  return method == Robust::trim ? trim(cloud) : pursue(cloud);
}

}  // namespace eigenpca::detail::geometry

eigenpca::Robust eigenpca::parse_robust(const std::string& name) {
  if (name == "trim") return Robust::trim;
  if (name == "mcd") return Robust::mcd;
  if (name == "pursuit") return Robust::pursuit;
  detail::refuse("robust is '", name, "', but it must be 'trim', 'mcd', 'pursuit' or None.");
}
