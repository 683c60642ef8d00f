#pragma once

#include <optional>

#include "data/tiles.hpp"

namespace eigenpca::detail {

/// Guesses at the eigenvalues of A'A, from a few rows of A. They steer choices that bear only on
/// time.
class SampledSpectrum {
 public:
  /// Each column is first multiplied by its `gain` or, if that is empty, standardised.
  SampledSpectrum(const Operand& a, const Array& gain);

  /// sum(lambda^2) / sum(lambda)^2: 1 if one component holds all the variance, and 1 / order if all
  /// hold the same.
  double concentration() const;

  /// How many stand above the noise of cheap arithmetic, if so few that the rows show it.
  std::optional<Index> rank() const;

 private:
  Index order_;
  Matrix gram_;  // of the rows
};

}  // namespace eigenpca::detail
