#pragma once

#include "passes/centered.hpp"
#include "solvers/choose.hpp"

namespace eigenpca::detail {

/// Carries out a Plan: the eigenpairs of the data's covariance. Except with Solver::randomized,
/// they meet the request's bound. `cross` is A'A if that is known already, else empty. If this has
/// to sum A'A again, more precisely, it corrects request.total.
Spectrum solve(Centered& data, Cross cross, const Plan& plan, Request& request,
               const Options& options);

}  // namespace eigenpca::detail
