#pragma once

#include "model/fit.hpp"

namespace eigenpca::detail {

/// Missing::iterative: starts from the means, then fits and refills a dense copy of the data in
/// turn, until the gaps move by less than options.tol of the data's spread.
Fit fit_iteratively(const Source& source, const Options& options);

}  // namespace eigenpca::detail
