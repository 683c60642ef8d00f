#pragma once

#include "model/fit.hpp"

namespace eigenpca::detail {

/// What Estimator::fit does: the ordinary fit, or a method that is built from several of them.
Fit fit_any(const DataView& x, WeightView weights, const Options& options);

}  // namespace eigenpca::detail
