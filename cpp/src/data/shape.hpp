#pragma once

#include <algorithm>

#include "base/cost.hpp"
#include "base/numbers.hpp"

namespace eigenpca::detail {

/// What the cost of a pass over A depends on. Times are on one core.
struct Shape {
  Index length = 0;     ///< Rows of A.
  Index size = 0;       ///< Columns of A, and the order of A'A.
  double entries = -1;  ///< Stored values of sparse data; negative for dense.
  bool single = false;
  bool transposed = false;  ///< A is Z'.

  bool sparse() const { return entries >= 0; }
  double values() const { return real(length) * real(size); }

  /// The fewest vectors that make good use of a pass, if `count` eigenvectors are wanted.
  Index least_width(Index count) const {
    return count >= (single ? 16 : 32) || (single && sparse()) ? 16 : 8;
  }

  /// A' * (A * v) for `width` vectors.
  double apply_seconds(Index width) const {
    if (sparse()) {
      const double panels = std::ceil(real(width) / (single ? 16 : 8));
      return panels *
             (2.4e-9 * entries + (transposed ? 60e-9 : 15e-9) * real(length) + 60e-9 * real(size));
    }
    // Part of the reading overlaps the arithmetic.
    return 0.6 * read_seconds(values(), single) +
           flop_seconds(4 * values() * real(std::max<Index>(width, 8)), single);
  }

  /// A'A by tiles, and by pairs of non-zeros.
  double tiled_cross_seconds() const {
    return read_seconds(values() * (sparse() || transposed ? 3 : 1), single) +
           flop_seconds(values() * (real(size) + 16), single);
  }
  double sparse_cross_seconds() const {
    if (transposed) return apply_seconds(size);
    return 0.6e-9 * entries * (entries / real(length) + 20) + 4e-9 * real(size) * real(size);
  }
  bool cross_is_tiled() const {
    return !sparse() || tiled_cross_seconds() < sparse_cross_seconds();
  }
  double cross_seconds() const {
    return cross_is_tiled() ? tiled_cross_seconds() : sparse_cross_seconds();
  }
};

}  // namespace eigenpca::detail
