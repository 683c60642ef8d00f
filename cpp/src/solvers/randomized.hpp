#pragma once

#include "data/operator.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

struct Effort {
  Index width;  ///< Vectors in the block.
  int passes;   ///< Products with the operator.
};

Effort randomized_effort(Index order, Index count, const Options& options);

/// Subspace iteration from a random start (Halko, Martinsson and Tropp, 2011), for a fixed number
/// of passes. The result is approximate, and its residual is measured.
Spectrum randomized(const Operator& op, const Request& request, const Options& options);

}  // namespace eigenpca::detail
