// Probabilistic PCA (Tipping and Bishop, 1999): a normal distribution with the kept variances along
// the components, and the noise variance in every other direction. Empty features lie outside it.
#pragma once

#include "base/numbers.hpp"
#include "eigenpca/model.hpp"

namespace eigenpca::detail {

constexpr double log_root_two_pi = 0.91893853320467274;

/// The standard deviations of that distribution, in scaled units.
struct Spread {
  explicit Spread(const Model& model);

  /// With deviations of zero raised to the level that the fit could resolve, so that a singular
  /// model still has a density.
  static Spread positive(const Model& model);

  Array along;    ///< k: never below `across`.
  Array present;  ///< k: 0 for a component that only stands in for an empty feature, else 1.
  double across;  ///< The noise's; 0 if it has no direction.
  Index spare;    ///< The number of the noise's directions.
};

/// The formulas for it hold only for orthonormal components, and a caller may have assigned others.
void require_orthonormal(const Model& model);

}  // namespace eigenpca::detail
