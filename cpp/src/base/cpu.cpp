#include "base/cpu.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/errors.hpp"

#if defined(EIGENPCA_HAS_AVX2) && defined(_MSC_VER)
#include <intrin.h>
#elif defined(EIGENPCA_HAS_AVX2)
#include <cpuid.h>
#endif

namespace eigenpca::detail {
namespace {

struct Features {
  Isa best = Isa::baseline;
  bool avx2_vnni = false;
  bool avx512_vnni = false;
};

#ifdef EIGENPCA_HAS_AVX2
struct Registers {
  unsigned eax, ebx, ecx, edx;
};

#ifdef _MSC_VER
Registers cpuid(int leaf, int subleaf = 0) {
  int values[4];
  __cpuidex(values, leaf, subleaf);
  Registers r;
  std::memcpy(&r, values, sizeof r);
  return r;
}
unsigned saved_state() { return static_cast<unsigned>(_xgetbv(0)); }
#else
Registers cpuid(int leaf, int subleaf = 0) {
  Registers r{};
  __cpuid_count(leaf, subleaf, r.eax, r.ebx, r.ecx, r.edx);
  return r;
}
unsigned saved_state() {
  unsigned low = 0;
  __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}
#endif

bool has(unsigned word, std::initializer_list<unsigned> bits) {
  return std::all_of(bits.begin(), bits.end(), [=](unsigned bit) { return word >> bit & 1U; });
}

// The features are those that cmake/flags.cmake turns on. The bits are from Intel's Software
// Developer's Manual, under CPUID and XCR0, which says what registers the system saves.
Features detect() {
  if (cpuid(0).eax < 7 || !has(cpuid(1).ecx, {12, 27, 28, 29})) return {};  // FMA XSAVE AVX F16C
  const Registers more = cpuid(7);
  if (!has(more.ebx, {5}) || !has(saved_state(), {1, 2})) return {};  // AVX2; XMM and YMM
  const bool avx2_vnni = more.eax >= 1 && has(cpuid(7, 1).eax, {4});
#ifdef EIGENPCA_HAS_AVX512
  if (has(more.ebx, {16, 17, 30, 31}) && has(saved_state(), {5, 6, 7})) {  // F DQ BW VL; ZMM
    return {Isa::avx512, avx2_vnni, has(more.ecx, {11})};
  }
#endif
  return {Isa::avx2, avx2_vnni, false};
}
#else
Features detect() { return {}; }
#endif

const Features& features() {
  static const Features found = detect();  // in a virtual machine, CPUID takes microseconds
  return found;
}

}  // namespace

Isa available_isa() { return features().best; }

Isa allowed_isa() {
  const char* cap = std::getenv("EIGENPCA_ISA");
  if (cap == nullptr || *cap == '\0') return available_isa();
  for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
    if (std::strcmp(cap, isa_name(isa)) == 0) return std::min(isa, available_isa());
  }
  refuse("EIGENPCA_ISA is '", cap, "'. Set it to baseline, avx2 or avx512, or unset it.");
}

bool has_vnni(Isa isa) {
  return isa == Isa::avx512 ? features().avx512_vnni : isa == Isa::avx2 && features().avx2_vnni;
}

const char* isa_name(Isa isa) {
  constexpr const char* names[] = {"baseline", "avx2", "avx512"};
  return names[static_cast<int>(isa)];
}

}  // namespace eigenpca::detail
