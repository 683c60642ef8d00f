#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace eigenpca::detail {

/// Flips `axis` so that its largest entry is positive. Entries within a relative `tolerance` of the
/// largest count as equal to it, and the first of them decides, so rounding cannot flip the result.
template <class Axis>
void fix_sign(Axis&& axis, double tolerance = 1e-7) {
  const double up = axis.maxCoeff();
  const double down = -axis.minCoeff();
  const double large = std::max(up, down) * (1 - tolerance);
  const bool tied = std::min(up, down) >= large;
  Eigen::Index first = 0;
  while (tied && std::abs(axis[first]) < large) ++first;
  const double decider = tied ? axis[first] : up - down;
  // On a short axis, a branch would cost more than the product.
  if (axis.size() <= 3 || decider < 0) axis *= std::copysign(1.0, decider);
}

}  // namespace eigenpca::detail
