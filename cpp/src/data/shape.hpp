#pragma once

#include <algorithm>
#include <cmath>

#include "base/cost.hpp"
#include "base/numbers.hpp"

namespace eigenpca::detail {

/// What the cost of a pass over A depends on. Times are on one core; see base/cost.hpp.
struct Shape {
  Index length = 0;                         ///< Rows of A.
  Index size = 0;                           ///< Columns of A, and the order of A'A.
  double entries = -1;                      ///< Stored values of sparse data; negative for dense.
  bool transposed = false;                  ///< A is Z'.
  Arithmetic thin = Arithmetic::float64;    ///< That of products with a few vectors.
  Arithmetic square = Arithmetic::float64;  ///< That of A'A.
  double fetch_seconds = 0;  ///< Getting the data from its storage, which threads do not shorten.
  double send_seconds = 0;   ///< Bringing back one cell of a result from each of the remote blocks.

  bool sparse() const { return entries >= 0; }
  double values() const { return real(length) * real(size); }

  Shape transpose() const {
    return {size, length, entries, !transposed, thin, square, fetch_seconds, send_seconds};
  }
  Shape in(Arithmetic thin_arithmetic, Arithmetic square_arithmetic) const {
    return {length,        size,        entries, transposed, thin_arithmetic, square_arithmetic,
            fetch_seconds, send_seconds};
  }
  Shape in_double() const { return in(Arithmetic::float64, Arithmetic::float64); }

  /// The vectors that fill a cache line, and so cost a sparse product no more than one does.
  Index panel() const { return thin == Arithmetic::float64 ? 8 : 16; }

  /// The fewest vectors that make good use of a pass, if `count` eigenvectors are wanted.
  Index least_width(Index count) const {
    if (fetch_seconds > 0) return 32;
    return count >= 256 / panel() || (sparse() && panel() == 16) ? 16 : 8;
  }

  /// A' * (A * v) for `width` vectors.
  double apply_seconds(Index width) const {
    constexpr double per_entry = 2.4e-9;
    constexpr double per_row = 15e-9;
    constexpr double per_stored_line = 60e-9;  // a row of a panel that is kept in memory
    constexpr double unhidden_reading = 0.6;   // the rest overlaps the arithmetic
    if (sparse()) {
      return std::ceil(real(width) / real(panel())) *
             (per_entry * entries + (transposed ? per_stored_line : per_row) * real(length) +
              per_stored_line * real(size));
    }
    return unhidden_reading * read_seconds(values(), thin) +
           flop_seconds(4 * values() * real(std::max<Index>(width, 8)), thin);
  }

  /// A'A by tiles, and by pairs of non-zeros.
  double tiled_cross_seconds() const {
    constexpr double diagonal_blocks = 16;  // columns' worth of work above the diagonal
    const double readings = sparse() || transposed ? 3 : 1;
    return read_seconds(values() * readings, square) +
           flop_seconds(values() * (real(size) + diagonal_blocks), square);
  }
  double sparse_cross_seconds() const {
    constexpr double per_pair = 1.2e-9;
    constexpr double per_entry = 12e-9;
    constexpr double per_cell = 4e-9;
    if (transposed) return in_double().apply_seconds(size);
    return entries * (per_pair * entries / real(length) / 2 + per_entry) +
           per_cell * real(size) * real(size);
  }
  bool cross_is_tiled() const {
    return !sparse() || tiled_cross_seconds() < sparse_cross_seconds();
  }
  double cross_seconds() const {
    return cross_is_tiled() ? tiled_cross_seconds() : sparse_cross_seconds();
  }
};

}  // namespace eigenpca::detail
