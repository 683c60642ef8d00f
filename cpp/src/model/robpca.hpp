#pragma once

#include "model/fit.hpp"

namespace eigenpca::detail {

/// For each row, 1 if it has weight and is no outlier. Up to a quarter of the weight may lie on
/// outliers. The data is read several times, and not copied. Call it under a Call.
std::vector<std::uint8_t> find_inliers(const DataView& x, WeightView weights,
                                       const Options& options);

}  // namespace eigenpca::detail
