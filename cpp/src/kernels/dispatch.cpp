#include "kernels/dispatch.hpp"

namespace eigenpca::detail {

namespace baseline {
Kernels make_kernels();
}
namespace avx2 {
Kernels make_kernels();
}
namespace avx512 {
Kernels make_kernels();
}
namespace avx2_vnni {
void install_integer_product(Kernels& table);
}
namespace avx512_vnni {
void install_integer_product(Kernels& table);
}

Kernels kernels_without_vnni([[maybe_unused]] Isa isa) {
#ifdef EIGENPCA_ONLY_ISA
  return EIGENPCA_ONLY_ISA::make_kernels();
#else
#ifdef EIGENPCA_HAS_AVX512
  if (isa == Isa::avx512) return avx512::make_kernels();
#endif
#ifdef EIGENPCA_HAS_AVX2
  if (isa == Isa::avx2) return avx2::make_kernels();
#endif
  return baseline::make_kernels();
#endif
}

Kernels kernels_for(Isa isa) {
  Kernels table = kernels_without_vnni(isa);
#ifdef EIGENPCA_HAS_AVX512_VNNI
  if (isa == Isa::avx512 && has_vnni(isa)) avx512_vnni::install_integer_product(table);
#endif
#ifdef EIGENPCA_HAS_AVX2_VNNI
  if (isa == Isa::avx2 && has_vnni(isa)) avx2_vnni::install_integer_product(table);
#endif
  return table;
}

Kernels& kernels() {
  static Kernels chosen = kernels_for(allowed_isa());
  return chosen;
}

}  // namespace eigenpca::detail
