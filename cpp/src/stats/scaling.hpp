#pragma once

#include <vector>

#include "data/frame.hpp"
#include "data/source.hpp"
#include "stats/measured.hpp"

namespace eigenpca::detail {

/// How the columns are centred and scaled, given their moments. Solvers work on the covariance
/// times unit squared, whose largest diagonal entry is near 1 whatever the data's magnitude.
struct Scaling {
  /// `measured` must outlive this, and weigh 2 or more. If it is of a block of columns, they begin
  /// at `first_column`. Refuses data that the rule for scaling does not suit.
  Scaling(const Measured& measured, const Options& options, Storage storage,
          Index first_column = 0);
  /// The same for data that was measured again through unclipped.clipping_frame(options.clip).
  Scaling(const Measured& measured, const Options& options, const Scaling& unclipped);

  /// Reads the data as the matrix Z for which Z'Z is that covariance, if the heaviest weight is 1.
  Frame frame() const;
  /// Reads it with the centred and scaled values limited to +-clip.
  Frame clipping_frame(double clip) const;
  /// Turns the moments' scatter into that covariance.
  Cross covariance(Cross scatter) const;

  /// The columns in which something was seen.
  Index features() const { return moments.cols() - static_cast<Index>(empty.size()); }

  /// Those that add something.
  std::vector<Index> live_columns() const;

  const Moments& moments;
  bool center;
  double unit = 1;
  Array scale;     ///< Each column's divisor, in the input's units.
  Array gain;      ///< From the moments' units to the solvers'; 0 for a column that adds nothing.
  Array diagonal;  ///< Of the covariance.
  Array fill, low, high;  ///< As in Frame.
  std::vector<Index> constant;
  std::vector<Index> empty;
  Index max_rank = 0;
  Index repeated_rank = 0;  ///< What max_rank would be with each row repeated by its weight.

 private:
  /// Completes the rest from `scale` and `constant`. `divisors` are in the moments' units.
  void set_gains(const Array& divisors);
};

}  // namespace eigenpca::detail
