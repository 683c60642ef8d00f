// A tile in 16-bit integers, whose multiply-add does twice the work of a float's on every x86 CPU.
// As in table.hpp, whatever is defined here must be always inlined.
#pragma once

#include <cstdint>

#include "base/portable.hpp"
#include "eigenpca/view.hpp"

namespace eigenpca::detail {

/// Value (i, j) is close to its integer times the step of column j in the run of rows that holds i.
struct IntegerTile {
  /// The columns of a panel: one row of it fills a cache line.
  static constexpr Index panel = 16;
  /// Columns are padded to a multiple of this, which every block of registers divides.
  static constexpr Index group = 48;
  /// The most rows. One panel then fills half of a first-level cache.
  static constexpr Index depth = 512;

  /// Panel after panel. Rows 2p and 2p + 1 of a column share one 32-bit word in row p of its panel.
  std::int32_t* words;
  float* steps;  ///< For each run, `padded` of them.
  Index rows;
  Index cols;
  Index padded;
  Index run;  ///< An even number of rows. Shorter runs have finer steps, and cost a little time.
  const char* next;  ///< The memory that the next tile will be made from, if next_bytes is not 0.
  Index next_bytes;

  EIGENPCA_INLINE std::int32_t* at(Index row, Index col) const {
    return words + (col / panel * (depth / 2) + row / 2) * panel + col % panel;
  }
  EIGENPCA_INLINE float* steps_at(Index row) const { return steps + row / run * padded; }
};

/// Each column of a run is scaled to this length. It is the root of 2^31, less room for rounding,
/// so that by Cauchy and Schwarz no sum of products of two columns overflows.
constexpr float integer_length = 46300;

}  // namespace eigenpca::detail
