// Carries out a Plan. Except with Solver::randomized, the result meets the request's bound.
#pragma once

#include "data/centered.hpp"
#include "solvers/choose.hpp"

namespace eigenpca::detail {

/// The eigenpairs of a covariance (lower triangle) when there is no data to go back to.
Spectrum solve_matrix(Matrix& cross, const Request& request, const Options& options);

/// The eigenpairs of the data's covariance. `cross` is A'A if that is known already, else empty.
/// If this has to sum A'A again, more precisely, it corrects request.total.
Spectrum solve_data(Centered& data, Matrix cross, const Plan& plan, Request& request,
                    const Options& options);

}  // namespace eigenpca::detail
