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
namespace vnni {
void install_integer_product(Kernels& table);
}

Kernels kernels_for([[maybe_unused]] Isa isa) {
#ifdef EIGENPCA_ONLY_ISA
  return EIGENPCA_ONLY_ISA::make_kernels();
#else
#ifdef EIGENPCA_HAS_VNNI
  if (isa == Isa::avx512 && has_vnni()) {
    Kernels table = avx512::make_kernels();
    vnni::install_integer_product(table);
    return table;
  }
#endif
#ifdef EIGENPCA_HAS_AVX512
  if (isa == Isa::avx512) return avx512::make_kernels();
#endif
#ifdef EIGENPCA_HAS_AVX2
  if (isa == Isa::avx2) return avx2::make_kernels();
#endif
  return baseline::make_kernels();
#endif
}

Kernels& kernels() {
  static Kernels chosen = kernels_for(allowed_isa());
  return chosen;
}

}  // namespace eigenpca::detail
