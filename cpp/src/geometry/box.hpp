// The axes of the smallest box around points.
#pragma once

#include "eigenpca/geometry_plain.hpp"
#include "geometry/scatter.hpp"

namespace eigenpca::detail::geometry {

/// One axis a row. `along` holds (n, 3) points along their principal axes, from their mean, and
/// `spread` their standard deviations, none of them 0. The search does not prove its minimum.
Mat3 least_box(const Matrix& along, const Vec3& spread);

/// The same among the boxes that keep coordinate axis `held` in its place. It is exact.
Mat3 least_box_about(const Matrix& along, Index held);

/// (2^d, d), in the caller's coordinates: around the bottom and then the top.
plain::Matrix corners_of(const Cloud& cloud, const Pose& pose, const Vec3& low, const Vec3& high);

/// The first d rows and columns.
plain::Matrix plain_axes(const Mat3& axes, Index dims);

}  // namespace eigenpca::detail::geometry
