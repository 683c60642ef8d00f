// Robust location and scale in one dimension, where a sort does what MCD needs a search for
// (Rousseeuw and Leroy, Statistica Neerlandica 42, 1988).
#pragma once

#include "base/numbers.hpp"

namespace eigenpca::detail {

struct Spread1d {
  double centre = 0;
  double scale = 0;
};

/// The middle and the half-length of the shortest interval that holds `count` of the finite values.
Spread1d shortest_interval(const Array& values, Index count);

/// The mean and deviation of the normal distribution that at least `count` of the values come from,
/// for a count of over half of them. It is reweighted from the shortest interval.
Spread1d robust_normal(const Array& values, Index count);

}  // namespace eigenpca::detail
