#pragma once

#include "base/function_ref.hpp"
#include "data/column_sums.hpp"

namespace eigenpca::detail {

/// The mean of column j of a pass, in its frame, leaving out the gaps that it counted.
double mean_of(const Source& source, const ColumnSums& sums, Index j);

/// Finds a unit and a shift for each column under which one pass of plain sums is accurate: the
/// shifted algorithm of Chan, Golub and LeVeque (1983). A sample gives the first guess; a pass
/// that shows the guess to be poor improves it and repeats.
class OriginSearch {
 public:
  /// If `for_floats`, the squares of shifted values must fit in a float.
  OriginSearch(const Source& source, bool for_floats);

  /// Starts again from a sample, as it must once the source has left rows out.
  void guess();

  Frame& frame() { return frame_; }
  /// The share of the columns that did not vary in the sample.
  double constant_share() const { return constant_share_; }

  /// Repeats pass(), which reads through frame(), until its sums can be trusted. They include the
  /// frame's bias.
  ColumnSums settle(bool allow_nan, FunctionRef<ColumnSums()> pass);

 private:
  bool is_accurate(Index j, const ColumnSums& sums) const;
  /// A 64-bit integer may be further from any double than its column varies. The whole number that
  /// the shift lacks then goes into the bias. Returns whether any did.
  bool move_by_bias(const ColumnSums& sums);
  void recentre(Index j, const ColumnSums& sums, double mean);

  const Source& source_;
  bool for_floats_;
  Frame frame_;
  double constant_share_ = 0;
};

}  // namespace eigenpca::detail
