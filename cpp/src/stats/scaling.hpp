#pragma once

#include <vector>

#include "data/frame.hpp"
#include "data/source.hpp"
#include "eigenpca/options.hpp"
#include "stats/moments.hpp"

namespace eigenpca::detail {

/// How the columns are centred and scaled, given their moments. Solvers work on the covariance
/// times unit squared, whose largest diagonal entry is near 1 whatever the data's magnitude.
struct Scaling {
  /// `moments` must outlive this, and weigh 2 or more.
  Scaling(const Moments& moments, const Options& options);

  /// Reads `source` as the matrix Z for which Z'Z is that covariance.
  Frame frame(const Source& source, bool has_gaps) const;
  /// Turns the moments' scatter into that covariance (lower triangle).
  Matrix covariance(Matrix scatter) const;

  const Moments& moments;
  bool center;
  Missing missing;
  double unit = 1;
  Array scale;     ///< Each column's divisor, in the input's units.
  Array gain;      ///< From the moments' units to the solvers'; 0 for a column that adds nothing.
  Array diagonal;  ///< Of the covariance.
  std::vector<Index> constant;
  Index max_rank = 0;
  Index repeated_rank = 0;  ///< What max_rank would be with each row repeated by its weight.
};

}  // namespace eigenpca::detail
