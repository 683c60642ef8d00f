// Squaring the data loses its small singular values. These find them again from the data, in
// double, leaving the first `head` eigenpairs, which already meet the bound, as they are.
#pragma once

#include <optional>

#include "data/centered.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

/// For a spectrum with all of its vectors: one pass that solves for everything after the head.
void refine_tail(const Centered& data, Spectrum& spectrum, Index head);
double refine_tail_seconds(Shape shape, Index head);

/// For a few vectors of a large matrix: Lanczos with the head projected out, as often as it takes.
/// Nothing if that would take longer than `seconds`.
std::optional<Spectrum> refine_leading(const Centered& data, Spectrum spectrum, Index head,
                                       const Request& request, double seconds);

/// How many of the first `count` eigenvalues that Lanczos found on the data meet the bound.
Index certain_from_products(const Spectrum& spectrum, Index locked, Index count, const Shape& shape,
                            const Bound& bound);

}  // namespace eigenpca::detail
