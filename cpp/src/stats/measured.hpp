#pragma once

#include <vector>

#include "eigenpca/options.hpp"
#include "stats/moments.hpp"

namespace eigenpca::detail {

/// What was seen and what was a gap, in rows that have weight.
struct Census {
  /// For each column, the weight of the rows in which it was seen, before any were dropped. Empty
  /// if the policy allows no gaps.
  Array observed;
  Index missing = 0;

  /// The columns in which nothing was seen.
  std::vector<Index> empty_columns() const;

  /// Under Missing::drop, a part keeps rows whose only gaps are in columns that it never saw, since
  /// those may be empty throughout. This is whether `other` has seen such a column, which makes
  /// every one of this part's rows incomplete.
  bool leaves_out(const Census& other) const { return (observed == 0 && other.observed > 0).any(); }
};

/// The moments of some data once its gaps are dealt with.
struct Measured {
  Moments moments;
  Census census;

  /// Adds other rows. Missing::mean fills each part's gaps with that part's own means, so if there
  /// are any, the scatter is given up; gap_moments.hpp has a dearer way that keeps it.
  void merge(Measured other, Missing missing);

  /// Adds other columns of the same rows.
  void append(Measured other);

  /// Multiplies the weight of every row by `factor`, from 0 to 1.
  void reweigh(double factor);
};

}  // namespace eigenpca::detail
