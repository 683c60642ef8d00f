#include "base/cpu.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/errors.hpp"

namespace eigenpca::detail {

// The features tested here are those that CMakeLists.txt turns on. Every CPU with AVX2 has F16C.
Isa available_isa() {
#ifdef EIGENPCA_HAS_AVX512
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    return Isa::avx512;
  }
#endif
#ifdef EIGENPCA_HAS_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return Isa::avx2;
#endif
  return Isa::baseline;
}

Isa allowed_isa() {
  const char* cap = std::getenv("EIGENPCA_ISA");
  if (cap == nullptr || *cap == '\0') return available_isa();
  for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
    if (std::strcmp(cap, isa_name(isa)) == 0) return std::min(isa, available_isa());
  }
  refuse("EIGENPCA_ISA is '", cap, "'. Set it to baseline, avx2 or avx512, or unset it.");
}

bool has_vnni() {
#ifdef EIGENPCA_HAS_AVX512
  return allowed_isa() == Isa::avx512 && __builtin_cpu_supports("avx512vnni");
#else
  return false;
#endif
}

const char* isa_name(Isa isa) {
  constexpr const char* names[] = {"baseline", "avx2", "avx512"};
  return names[static_cast<int>(isa)];
}

}  // namespace eigenpca::detail
