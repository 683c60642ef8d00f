#pragma once

#include "model/fit.hpp"

namespace eigenpca::detail {

/// Parallel analysis: how many leading components beat the 95th percentile of data with each column
/// shuffled, and at least 1. It holds a dense copy of the rows. Call it under a Call.
Index count_by_shuffling(const DataView& x, WeightView weights, const Options& options);

}  // namespace eigenpca::detail
