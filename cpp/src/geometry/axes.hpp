#pragma once

#include "eigenpca/geometry_plain.hpp"
#include "geometry/cloud.hpp"

namespace eigenpca::detail::geometry {

/// Refuses options that do not suit points of that dimension.
void check_options(const AxesOptions& options, Index dims);

/// Everything about one object: a cloud as it was read, of at least one point.
plain::PrincipalAxes describe(Cloud cloud, const AxesOptions& options);

/// The points of a centred cloud that a robust method keeps, ascending.
Rows find_inliers(const Cloud& cloud, Robust method);

}  // namespace eigenpca::detail::geometry
