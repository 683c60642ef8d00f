#pragma once

#include "eigenpca/geometry_plain.hpp"
#include "geometry/cloud.hpp"

namespace eigenpca::detail::geometry {

/// Refuses options that do not suit points of that dimension.
void check_options(const AxesOptions& options, Index dims);

/// Everything about one object: a cloud as it was read, of at least one point that has
/// weight. The weights are the cloud's, not the options'.
plain::PrincipalAxes describe(Cloud cloud, const AxesOptions& options);

}  // namespace eigenpca::detail::geometry
