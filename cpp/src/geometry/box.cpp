// bounding_box, and the corners of any box.
#include "geometry/box.hpp"

#include <Eigen/Geometry>

#include "base/parallel.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// A rotation whose last axis, of `dims`, is the unit vector `up`.
Mat3 frame_under(const Vec3& up, Index dims) {
  const Vec3 first = dims == 2 ? Vec3(up.y(), -up.x(), 0) : up.unitOrthogonal();
  const Vec3 second = dims == 2 ? up : up.cross(first);
  Mat3 axes;
  axes << first.transpose(), second.transpose(), (dims == 2 ? Vec3::UnitZ() : up).transpose();
  return axes;
}

/// Puts the longest of the first `free` axes first, gives them their signs, and keeps a rotation.
void arrange(Mat3& axes, Vec3& sides, Index free) {
  for (Index a = 0; a < free; ++a) {
    for (Index b = a + 1; b < free; ++b) {
      if (sides[b] <= sides[a]) continue;
      axes.row(a).swap(axes.row(b));
      std::swap(sides[a], sides[b]);
    }
    axes.row(a) = positive(axes.row(a));
  }
  if (axes.row(0).cross(axes.row(1)).dot(axes.row(2)) < 0) axes.row(free - 1) *= -1;
}

plain::BoundingBox box_around(Cloud cloud, const std::vector<double>& up) {
  const Index d = cloud.dims;
  const bool held = !up.empty();
  cloud.centre();
  const Pose principal = fit_pose(cloud);
  Pose pose = principal;
  if (held) pose.axes = frame_under(read_direction(up, d, "up"), d);
  Matrix along = project(std::move(cloud.x), pose);
  Pose turn{{Vec3::Zero(), Mat3::Identity()}, Vec3::Zero()};
  if (!held && pose.values[2] > 0) {
    turn.axes = least_box(along, pose.values.cwiseSqrt());
  } else if (held ? d == 3 : pose.values[1] > 0) {
    turn.axes = least_box_about(along, 2);
  }
  along = project(std::move(along), turn);
  const Vec3 low = along.colwise().minCoeff();
  const Vec3 high = along.colwise().maxCoeff();
  pose.axes = turn.axes * pose.axes;
  pose.mean += pose.axes.transpose() * (low + high) / 2;

  // The box holds the points as they are stored, so only this library's own rounding is dropped.
  cloud.precision = epsilon;
  Vec3 sides = high - low;
  for (Index a = 0; a < 3; ++a) {
    if (sides[a] <= 8 * rounding_along(cloud, principal, pose.axes.row(a))) sides[a] = 0;
  }
  arrange(pose.axes, sides, held ? d - 1 : d);
  const Vec3 center = cloud.restore(pose.mean);
  const Vec3 extents = sides / cloud.unit;
  return {{center.data(), center.data() + d},
          plain_axes(pose.axes, d),
          {extents.data(), extents.data() + d},
          corners_of(cloud, pose, -sides / 2, sides / 2),
          extents.head(d).minCoeff() > 0 ? extents.head(d).prod() : 0};
}

}  // namespace

plain::Matrix corners_of(const Cloud& cloud, const Pose& pose, const Vec3& low, const Vec3& high) {
  const Index d = cloud.dims;
  const Index count = d == 2 ? 4 : 8;
  plain::Matrix corners{count, d, std::vector<double>(count * d)};
  for (Index c = 0; c < count; ++c) {
    const Vec3 offset(c % 4 == 1 || c % 4 == 2 ? high[0] : low[0], c % 4 >= 2 ? high[1] : low[1],
                      c >= 4 ? high[2] : low[2]);
    const Vec3 corner = cloud.restore(pose.mean + pose.axes.transpose() * offset);
    for (Index j = 0; j < d; ++j) corners.values[c * d + j] = corner[j];
  }
  return corners;
}

plain::Matrix plain_axes(const Mat3& axes, Index dims) {
  plain::Matrix out{dims, dims, std::vector<double>(dims * dims)};
  for (Index e = 0; e < dims * dims; ++e) out.values[e] = axes(e / dims, e % dims) + 0.0;  // no -0
  return out;
}

}  // namespace eigenpca::detail::geometry

eigenpca::plain::BoundingBox eigenpca::plain::bounding_box(const DenseView& points,
                                                           const BoxOptions& options) {
  const detail::Call call(options.n_jobs, &options.progress);
  return detail::geometry::box_around(detail::geometry::read_cloud(points, "points", 1),
                                      options.up);
}
