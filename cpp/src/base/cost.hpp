// Rough times on one core, in seconds. They decide how many threads a loop gets and which solver
// runs, so only their ratios matter. They are constants so that a repeated call decides the same.
// All rates, here and in data/shape.hpp and solvers/costs.cpp, were fitted to times on the machine
// of docs/benchmarks.md.
#pragma once

#include "base/arithmetic.hpp"

namespace eigenpca::detail {

/// Operations inside a large matrix product.
constexpr double flop_seconds(double flops, Arithmetic arithmetic = Arithmetic::float64) {
  constexpr double per_second[] = {43e9, 85e9, 125e9};
  return flops / per_second[static_cast<int>(arithmetic)];
}

/// Values read from main memory into a tile.
constexpr double read_seconds(double values, Arithmetic arithmetic = Arithmetic::float64) {
  constexpr double per_second[] = {1.5e9, 3e9, 1.5e9};
  return values / per_second[static_cast<int>(arithmetic)];
}

}  // namespace eigenpca::detail
