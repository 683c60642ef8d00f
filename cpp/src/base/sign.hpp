#pragma once

#include <Eigen/Core>
#include <cmath>

namespace eigenpca::detail {

/// Flips `axis` so that its largest entry is positive. Entries within a relative `tolerance` of the
/// largest count as equal to it, and the first of them decides, so rounding cannot flip the result.
template <class Axis>
void fix_sign(Axis&& axis, double tolerance = 1e-7) {
  const double large = axis.cwiseAbs().maxCoeff() * (1 - tolerance);
  Eigen::Index first = 0;
  while (std::abs(axis[first]) < large) ++first;
  if (axis[first] < 0) axis = -axis;
}

}  // namespace eigenpca::detail
