#include "kernels/isa/common.hpp"

namespace eigenpca::detail::avx2 {
Kernels make_kernels();
}

namespace eigenpca::detail::EIGENPCA_ISA {

Kernels make_kernels() {
#ifdef __AVX512F__
  Kernels table = avx2::make_kernels();
#else
  Kernels table{};
  install_eigh(table);
  install_svd(table);
#endif
  install_eigh3(table);
  install_nearest(table);
  install_load(table);
  install_store(table);
  install_summaries(table);
  install_products(table);
  install_integer_product(table);
  install_sparse(table);
  install_tridiagonal(table);
  return table;
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
