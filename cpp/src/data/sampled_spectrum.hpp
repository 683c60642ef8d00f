#pragma once

#include "data/tiles.hpp"

namespace eigenpca::detail {

/// A guess at sum(lambda^2) / sum(lambda)^2 for A'A, from a few rows of A: 1 if one component holds
/// all the variance, and 1 / order if all hold the same. Each column is first multiplied by its
/// `gain` or, if that is empty, standardised. It steers choices that bear only on time.
double concentration(const Operand& a, const Array& gain);

}  // namespace eigenpca::detail
