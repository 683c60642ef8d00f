#pragma once

#include <cstdint>

#include "base/portable.hpp"
#include "eigenpca/view.hpp"

namespace eigenpca::detail {

/// SplitMix64. Unlike the standard distributions, it gives the same numbers on every platform, and
/// it costs nothing to seed. Its members are always inlined so that kernels can use it.
class Random {
 public:
  EIGENPCA_INLINE explicit Random(std::uint64_t seed = 0) : state_(seed) {}

  EIGENPCA_INLINE std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31U);
  }
  /// In [0, 1).
  EIGENPCA_INLINE double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  /// In [-1, 1).
  EIGENPCA_INLINE double symmetric() { return 2 * uniform() - 1; }
  /// In [0, count).
  EIGENPCA_INLINE Index below(Index count) {
    return static_cast<Index>(bits() % static_cast<std::uint64_t>(count));
  }

 private:
  std::uint64_t state_;
};

}  // namespace eigenpca::detail
