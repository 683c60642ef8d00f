#include "kernels/lapack.hpp"

#include <vector>

#include "base/numbers.hpp"
#include "base/parallel.hpp"
#include "eigenpca/config.hpp"

#ifdef EIGENPCA_BLAS
extern "C" std::remove_pointer_t<decltype(eigenpca::Lapack::dsyevd)> dsyevd_;
extern "C" std::remove_pointer_t<decltype(eigenpca::Lapack::dgesdd)> dgesdd_;
#endif

namespace eigenpca {
namespace {

#ifdef EIGENPCA_BLAS
const char* source = EIGENPCA_BLAS;
Lapack (*provider)() = [] { return Lapack{dsyevd_, dgesdd_}; };
#else
const char* source = nullptr;
Lapack (*provider)() = nullptr;
#endif

/// Calls routine(work, lwork, info) once to learn the size of its workspace and once to run it.
template <class Routine>
bool with_workspace(const Routine& routine) {
  double size = 0;
  int lwork = -1;
  int info = 0;
  routine(&size, &lwork, &info);
  if (info != 0) return false;
  lwork = static_cast<int>(size);
  detail::Vector work(lwork);
  routine(work.data(), &lwork, &info);
  return info == 0;
}

}  // namespace

void set_lapack(const char* name, Lapack (*provide)()) {
  source = name;
  provider = provide;
}

namespace detail {

const char* lapack_name() { return source; }

bool lapack_suits(Index order, Index least) {
  // Beyond the upper limit, the size of the workspace overflows a 32-bit integer.
  return provider != nullptr && order >= least && order <= 20000 && threads_unrestricted();
}

Decomposition lapack_eigh() {
  return [dsyevd = provider().dsyevd](Mat<double> a, double* values) {
    int n = static_cast<int>(a.rows);
    int stride = static_cast<int>(a.stride);
    int liwork = 3 + 5 * n;
    std::vector<int> iwork(liwork);
    char vectors = 'V';
    char lower = 'L';
    return dsyevd != nullptr && with_workspace([&](double* work, int* lwork, int* info) {
             dsyevd(&vectors, &lower, &n, a.data, &stride, values, work, lwork, iwork.data(),
                    &liwork, info);
           });
  };
}

Decomposition lapack_svd() {
  return [dgesdd = provider().dgesdd](Mat<double> a, double* values) {
    int n = static_cast<int>(a.rows);
    int stride = static_cast<int>(a.stride);
    std::vector<int> iwork(8 * a.rows);
    Matrix rows(n, n);
    char overwrite = 'O';
    if (dgesdd == nullptr || !with_workspace([&](double* work, int* lwork, int* info) {
          dgesdd(&overwrite, &n, &n, a.data, &stride, values, nullptr, &n, rows.data(), &n, work,
                 lwork, iwork.data(), info);
        })) {
      return false;
    }
    Matrix::Map(a.data, n, n, Eigen::OuterStride<>(a.stride)) = rows.transpose();
    return true;
  };
}

}  // namespace detail
}  // namespace eigenpca
