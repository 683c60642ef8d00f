// Rough times on one core, in seconds. They decide how many threads a loop gets and which solver
// runs, so only their ratios matter. They are constants so that a repeated call decides the same.
#pragma once

namespace eigenpca::detail {

/// Operations inside a large matrix product.
constexpr double flop_seconds(double flops, bool single = false) {
  return flops / (single ? 85e9 : 43e9);
}

/// Values read from main memory into a tile.
constexpr double read_seconds(double values, bool single = false) {
  return values / (single ? 3e9 : 1.5e9);
}

}  // namespace eigenpca::detail
