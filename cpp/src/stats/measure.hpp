#pragma once

#include "data/source.hpp"
#include "eigenpca/options.hpp"
#include "stats/moments.hpp"

namespace eigenpca::detail {

/// How many entries of each column were seen, and how many were NaN, in rows that have weight.
struct Census {
  Array observed;  ///< Empty if the policy allows no gaps.
  Index missing = 0;

  /// Refuses a column that holds nothing but NaN.
  void require_observed(const std::vector<std::string>* names) const;
};

struct Measured {
  Moments moments;
  Census census;

  void merge(Measured other);
};

/// The moments of the data once its gaps are dealt with: Missing::drop removes rows from `source`,
/// and Missing::iterative counts as Missing::mean. Refuses values that the policy does not allow.
/// Clean, ordinary data takes one pass. If `single`, tiles are multiplied in float.
Measured measure(Source& source, Missing missing, bool with_scatter, bool single);

}  // namespace eigenpca::detail
