// The convex hull of 3-D points, or of the most prominent of them.
#pragma once

#include <array>

#include "geometry/cloud.hpp"

namespace eigenpca::detail::geometry {

struct Hull {
  std::vector<Vec3> vertices;
  std::vector<std::array<int, 3>> faces;  ///< Anticlockwise from outside.

  /// Outward, and of length 1 unless the face has no area.
  Vec3 normal(std::size_t face) const;
};

/// The hull to about 1e-6 of its size along each axis, as far as `most` vertices describe it.
/// It has no faces if the points are flat.
Hull convex_hull(const std::vector<Vec3>& points, Index most);

}  // namespace eigenpca::detail::geometry
