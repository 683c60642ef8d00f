// The library's own matrix types, and exact scaling by powers of two.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstring>
#include <limits>

#include "eigenpca/view.hpp"

namespace eigenpca::detail {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
template <class T>
using Values = Eigen::Array<T, Eigen::Dynamic, 1>;
using Array = Values<double>;
using MatrixRef = Eigen::Ref<const Matrix>;

constexpr double epsilon = std::numeric_limits<double>::epsilon();

inline double real(Index count) { return static_cast<double>(count); }

inline std::uint64_t bits_of(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

inline double from_bits(std::uint64_t bits) {
  double value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// The power of two that brings a magnitude into [1, 2), kept within [1 / limit, limit].
inline double unit_for(double magnitude, double limit = 0x1p1000) {
  const double clamped = std::clamp(magnitude, 1 / limit, limit);
  return from_bits((2046U - (bits_of(clamped) >> 52U)) << 52U);
}

/// Moves as much of `low` into `high` as fits, leaving their sum exactly as it was (Knuth).
inline void carry(double& high, double& low) {
  const double sum = high + low;
  const double moved = sum - high;
  low = (high - (sum - moved)) + (low - moved);
  high = sum;
}

}  // namespace eigenpca::detail
