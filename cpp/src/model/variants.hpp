#pragma once

#include "model/fit.hpp"

namespace eigenpca::detail {

/// What Estimator::fit does: the ordinary fit, or a method that is built from several of them.
Fit fit_any(const DataView& x, WeightView weights, const Options& options);

/// The same with weights that the library chose. Blocks::Cut::reduce knows only the caller's own,
/// so data in blocks is read through Blocks::Cut::read.
std::shared_ptr<Model> refit(const DataView& x, const Array& weights, const Options& options);

}  // namespace eigenpca::detail
