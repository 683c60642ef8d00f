#pragma once

#include "eigenpca/geometry_plain.hpp"
#include "geometry/cloud.hpp"

namespace eigenpca::detail::geometry {

/// The points that a robust method keeps, ascending: all but at most a share `max_outliers` of the
/// weight. The cloud is as it was read, and no weight is 0.
Rows find_inliers(const Cloud& cloud, Robust method, double max_outliers);

/// The inliers of a centred cloud, and the other points that continue their curve or surface.
Rows complete_outline(const Cloud& cloud, const Rows& inliers);

}  // namespace eigenpca::detail::geometry
