// A small-dimensional sample held whole, for the estimators that pick subsets of its rows.
#pragma once

#include <vector>

#include "base/numbers.hpp"

namespace eigenpca::detail {

using Rows = std::vector<Index>;

/// Finite rows, stored as (row - origin) * unit.
struct Sample {
  Matrix x;  ///< One observation a row. Columns past `dims` are padding, and zero.
  Index dims = 0;
  Vector origin;
  double unit = 1;             ///< A power of two.
  double precision = epsilon;  ///< The relative spacing of the type that the values came in.

  /// Takes `values` as they are.
  static Sample of(Matrix values);

  Index size() const { return x.rows(); }
  /// About how far rounding has moved coordinate j of a row that lies at `position` on it.
  double rounding(Index j, double position) const;

  /// Those rows in the same coordinates.
  Sample subset(const Rows& rows) const;
  /// Scales the largest coordinate to about 1, so that no square overflows or underflows.
  void rescale();
  /// Moves the origin to the median of at most `probes` rows, and rescales. Only for a sample that
  /// is as it was read.
  void centre(Index probes = 7);
  /// The same where nearly half of the rows may be anything, such as the largest double. Values so
  /// far off that the squares of the others would underflow are drawn in, and stay very far off.
  void centre_robustly();
  /// Each row's largest coordinate, over the median of those that are not 0.
  Array remoteness() const;
};

/// min(count, total) distinct numbers below `total`, in a random order that is always the same.
Rows sample_rows(Index total, Index count);

/// The positions of the values that are at most `limit`.
Rows rows_within(const Array& values, double limit);

}  // namespace eigenpca::detail
