#pragma once

#include <optional>

#include "data/operator.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

struct LanczosLimits {
  double seconds;       ///< What another method would take. The search stops if it would take more.
  bool single = false;  ///< The operator multiplies in float.
  double strictness = 0.5;  ///< The share of the bound that residuals may use.
};

/// The leading eigenpairs by block Lanczos (Golub and Underwood, 1977), or nothing if the spectrum
/// is too flat for that to pay. It continues after the pairs in `known`, which it returns too.
/// Eigenvalues so small that rounding spoils them (see product_error) are left unconverged.
std::optional<Spectrum> lanczos(const Operator& op, const Request& request, LanczosLimits limits,
                                const Spectrum& known = {});

}  // namespace eigenpca::detail
