// Squaring the data loses its small singular values, and cheap arithmetic blurs the rest. These go
// back to the data, in double, for just the components that are at risk.
#pragma once

#include <optional>

#include "passes/centered.hpp"
#include "solvers/lanczos.hpp"

namespace eigenpca::detail {

/// Makes a noisy A'A exact on the span of the orthonormal `vectors`, in one thin pass. Its
/// eigenvectors near that span then err only by the square of the noise.
void mend(const Centered& data, Matrix& cross, const Matrix& vectors);

/// For a spectrum whose first `head` vectors meet the bound: one pass that solves again within the
/// span of the others (Rayleigh-Ritz). Returns what the head's own errors may have left in their
/// values.
double refine_tail(const Centered& data, Spectrum& spectrum, Index head);
double refine_tail_seconds(const Shape& shape, Index tail);

/// For a few vectors of a large matrix: Lanczos with the first `head` projected out, as often as it
/// takes. Nothing if that would take longer than `seconds`.
std::optional<Spectrum> refine_leading(const Centered& data, Spectrum spectrum, Index head,
                                       const Request& request, double seconds);

/// How many of the wanted eigenpairs that Lanczos found on the data meet the bound. The first
/// `known` were projected out.
Index count_certain(const LanczosResult& found, Index known, const ProductRounding& rounding,
                    const Request& request);

}  // namespace eigenpca::detail
