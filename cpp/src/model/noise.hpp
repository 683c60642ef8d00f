#pragma once

#include "data/source.hpp"
#include "eigenpca/model.hpp"

namespace eigenpca::detail {

/// The noise variance is the total less the kept variances, which cancels if little is left. This
/// measures it from the rows' residuals instead, over the `spare` components that were left out.
/// Residuals below `floor` times the first singular value count as none.
void measure_noise(Model& model, const Source& source, Index spare, double floor);

}  // namespace eigenpca::detail
