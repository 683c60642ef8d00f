// Exact streaming with gaps filled by a mean that is not known until the stream ends.
//
// Beside each of the d columns goes a column that is 1 at its gaps. Filling with another value adds
// a multiple of that column, so the moments of all 2d columns can follow the mean as it moves. In
// such moments, the gaps always hold the mean of the values observed so far.
#pragma once

#include "stats/measure.hpp"

namespace eigenpca::detail {

/// The moments of `source` with Missing::mean: of d columns if it has no gaps, else of 2d.
Measured measure_with_gaps(Source& source);

/// Adds `other` to `total`; both come from measure_with_gaps on data of `cols` columns.
void merge_with_gaps(Measured& total, Measured other, Index cols);

/// The moments of the first `cols` columns.
Moments leading_columns(const Moments& moments, Index cols);

}  // namespace eigenpca::detail
