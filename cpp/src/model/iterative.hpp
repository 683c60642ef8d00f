#pragma once

#include "model/fit.hpp"

namespace eigenpca::detail {

/// Missing::iterative: the PCA of the scatter that the complete data is expected to have. The
/// expectation is under a factor model whose rank the data decides, so neither the columns' units
/// nor the number of components change it. Holds float64 copies of the data.
Fit fit_iteratively(const DataView& x, WeightView weights, const Options& options);

}  // namespace eigenpca::detail
