#pragma once

#include <optional>

#include "data/cross_product.hpp"
#include "stats/measured.hpp"

namespace eigenpca::detail {

/// The moments of the data once its gaps are dealt with: Missing::drop removes rows from `source`,
/// and Missing::iterative counts as Missing::mean. Refuses values that the policy does not allow.
/// They have a scatter if `scatter` says how to sum it. Clean, ordinary data takes one pass.
Measured measure(Source& source, Missing missing, const std::optional<Summation>& scatter = {});

/// The moments, without a scatter, of values that have been checked, as `frame` fills and limits
/// them. Its gain and bias are ignored, and its shift must be near their mean.
Moments measure_through(const Source& source, Frame frame);

/// Reads data in the units of its moments, centred and multiplied by `gain`.
Frame centring_frame(const Moments& moments, double gain);

}  // namespace eigenpca::detail
