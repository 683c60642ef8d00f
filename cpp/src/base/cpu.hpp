#pragma once

#include <cstdint>

namespace eigenpca::detail {

enum class Isa : std::uint8_t { baseline, avx2, avx512 };

/// The best instruction set that this build has kernels for and this CPU can run.
Isa available_isa();

/// available_isa(), capped by the environment variable EIGENPCA_ISA.
Isa allowed_isa();

/// Whether this CPU has VNNI, the fused integer multiply-add, for the registers of that set.
bool has_vnni(Isa isa);

const char* isa_name(Isa isa);

}  // namespace eigenpca::detail
