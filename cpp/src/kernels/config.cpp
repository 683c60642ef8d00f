#include "eigenpca/config.hpp"

#include <Eigen/Core>

#include "base/cpu.hpp"
#include "base/parallel.hpp"
#include "kernels/lapack.hpp"

namespace eigenpca {

Config config() {
  Config result;
  result.version = EIGENPCA_VERSION;
  result.isa = detail::isa_name(detail::allowed_isa());
  result.available_isa = detail::isa_name(detail::available_isa());
  result.threads = detail::thread_limit();
  result.openmp = detail::has_openmp();
#ifdef EIGENPCA_BLAS
  result.blas = EIGENPCA_BLAS;
#else
  result.blas = "Eigen";
#endif
  result.lapack = detail::lapack_name() != nullptr ? detail::lapack_name() : "Eigen";
  result.eigen = EIGENPCA_EIGEN_VERSION;
  return result;
}

}  // namespace eigenpca
