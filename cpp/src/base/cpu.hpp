#pragma once

#include <cstdint>

namespace eigenpca::detail {

enum class Isa : std::uint8_t { baseline, avx2, avx512 };

/// The best instruction set that this build has kernels for and this CPU can run.
Isa available_isa();

/// available_isa(), capped by the environment variable EIGENPCA_ISA.
Isa allowed_isa();

/// Whether allowed_isa() is avx512 and this CPU also has AVX-512 VNNI, the 8-bit dot products.
bool has_vnni();

const char* isa_name(Isa isa);

}  // namespace eigenpca::detail
