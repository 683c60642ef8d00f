#pragma once

#include "passes/centered.hpp"
#include "solvers/choose.hpp"

namespace eigenpca::detail {

/// The eigenpairs of A'A, by forming it (unless `cross` has it already), decomposing it, checking
/// the result against the rounding of this very product, and refining what is at risk. If this has
/// to sum A'A again, more precisely, it corrects request.total.
Spectrum solve_cross(Centered& data, Cross cross, const Plan& plan, Request& request,
                     const Options& options);

}  // namespace eigenpca::detail
