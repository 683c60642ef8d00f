#pragma once

#include <optional>

#include "data/operator.hpp"
#include "solvers/rounding.hpp"

namespace eigenpca::detail {

struct LanczosLimits {
  double seconds;  ///< What another method would take. The search stops if it would take more.
  /// That of the operator. Eigenvalues so small that it spoils them are left unconverged.
  ProductRounding rounding = {};
  double strictness = 0.5;  ///< The share of the bound that residuals may use.
};

struct LanczosResult {
  Spectrum spectrum;
  /// For each pair that was not known before: the typical error of a product, as it was measured.
  Vector rounding;
};

/// The leading eigenpairs by block Lanczos (Golub and Underwood, 1977), or nothing if the spectrum
/// is too flat for that to pay. It continues after the pairs in `known`, which it returns too.
/// `start`, if given, spans nearly all the wanted vectors, and is the first block.
std::optional<LanczosResult> lanczos(const Operator& op, Request request,
                                     const LanczosLimits& limits, const Spectrum& known = {},
                                     const Matrix& start = {});

}  // namespace eigenpca::detail
