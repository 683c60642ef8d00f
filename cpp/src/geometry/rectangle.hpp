// The rectangle of least area around points in a plane. It is exact.
#pragma once

#include "geometry/cloud.hpp"

namespace eigenpca::detail::geometry {

using Vec2 = Eigen::Vector2d;

struct Rectangle {
  Vec2 side{1, 0};  ///< The unit direction of one side.
  double area = 0;
};

/// For at least one point. It reorders them.
Rectangle least_rectangle(std::vector<Vec2>& points);

/// The same for n points whose coordinates are in two arrays. Most are never sorted.
Rectangle least_rectangle(const double* x, const double* y, Index n);

}  // namespace eigenpca::detail::geometry
