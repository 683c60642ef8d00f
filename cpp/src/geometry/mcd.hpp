#pragma once

#include "geometry/cloud.hpp"

namespace eigenpca::detail::geometry {

struct McdFit {
  Rows support;  ///< The (n + d + 1) / 2 points of least covariance determinant.
  Rows inliers;
  bool exact_fit = false;  ///< The support is flat, and the inliers are the points in its flat.
};

/// For a centred cloud with more points than dimensions.
McdFit fit_mcd(const Cloud& cloud);

}  // namespace eigenpca::detail::geometry
