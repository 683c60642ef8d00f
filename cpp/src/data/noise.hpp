#pragma once

#include "base/numbers.hpp"

namespace eigenpca::detail {

/// How far cheap arithmetic has moved A'A. Both kinds of error are random by construction, and
/// their sizes come from the pass that made it. A product in double has neither.
struct Noise {
  /// For each column of A: the variance of an entry's rounding to 16 bits, in the run of rows where
  /// it was largest. Empty if there was none.
  Array variance;
  /// The deviation of the error that float sums left in entry (i, j), over |a_i| * |a_j|.
  double relative = 0;

  bool any() const { return relative > 0; }

  /// Follows a change of A to A * diag(factors).
  void scale(const Array& factors) {
    if (variance.size() > 0) variance *= factors.square();
  }

  /// Covers the rows of another part of A too.
  void merge(const Noise& other) {
    relative = std::max(relative, other.relative);
    if (other.variance.size() > 0)
      variance = variance.size() > 0 ? Array(variance.max(other.variance)) : other.variance;
  }
};

/// The lower triangle of A'A.
struct Cross {
  Matrix matrix;
  Noise noise;
};

}  // namespace eigenpca::detail
