// Exact streaming with gaps filled by a mean that is not known until the stream ends.
//
// Beside each of the d columns goes a column that is 1 at its gaps. Filling with another value adds
// a multiple of that column, so the moments of all 2d columns can follow the mean as it moves. In
// such moments, the gaps always hold the mean of the values observed so far.
#pragma once

#include "stats/measure.hpp"

namespace eigenpca::detail {

/// The moments of a batch, with a scatter in double: of its d columns, or of 2d if Missing::mean
/// meets gaps.
Measured measure_for_stream(Source& source, Missing missing);

/// Adds `other` to `total`; both come from measure_for_stream.
void add_to_stream_sums(Measured& total, Measured other, Missing missing);

/// The sums of the first d columns, of 2d.
Measured leading_columns(const Measured& sums, Index cols);

}  // namespace eigenpca::detail
