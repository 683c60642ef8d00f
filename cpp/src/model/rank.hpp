// Which components hold variance, which hold only rounding, and which are tied.
#pragma once

#include <vector>

#include "data/source.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

/// Sets the values that cannot be told from zero to it, and drops their vectors.
void clear_below_floor(Spectrum& spectrum, const Bound& bound, const ColumnSizes& columns);

/// The components that are only what rounding leaves when columns cancel. That grows with the
/// columns' `means` (in the solvers' units), so such a one may precede a true small one.
std::vector<Index> find_rounding(const Spectrum& spectrum, const Bound& bound,
                                 const ColumnSizes& columns, const Array& means, Storage storage);

/// The components, of the first `count`, whose value equals a neighbour's within the bound.
std::vector<Index> find_ties(const Spectrum& spectrum, Index count, const Bound& bound,
                             const ColumnSizes& columns);

}  // namespace eigenpca::detail
