#include "kernels/lapack.hpp"

#include <vector>

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "eigenpca/config.hpp"

#ifdef EIGENPCA_BLAS
extern "C" std::remove_pointer_t<decltype(eigenpca::Lapack::dsyevd)> dsyevd_;
extern "C" std::remove_pointer_t<decltype(eigenpca::Lapack::dgesdd)> dgesdd_;
extern "C" std::remove_pointer_t<decltype(eigenpca::Lapack::dstedc)> dstedc_;
extern "C" std::remove_pointer_t<decltype(eigenpca::Lapack::dormtr)> dormtr_;
#endif

namespace eigenpca {
namespace {

#ifdef EIGENPCA_BLAS
const char* source = EIGENPCA_BLAS;
Lapack (*provider)() = [] { return Lapack{dsyevd_, dgesdd_, dstedc_, dormtr_}; };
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
  detail::Matrix work = detail::large_matrix(lwork, 1);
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

TridiagonalSolver lapack_tridiagonal() {
  const Lapack lapack = provider();
  if (lapack.dstedc == nullptr || lapack.dormtr == nullptr) return nullptr;
  return [lapack](double* diagonal, double* below, Mat<double> reflections, double* factors,
                  Mat<double> vectors) {
    int n = static_cast<int>(vectors.rows);
    int stride = static_cast<int>(vectors.stride);
    int their_stride = static_cast<int>(reflections.stride);
    int liwork = 3 + 5 * n;
    std::vector<int> iwork(liwork);
    char of_bands = 'I';
    char left_and_lower = 'L';
    char plain = 'N';
    return with_workspace([&](double* work, int* lwork, int* info) {
             lapack.dstedc(&of_bands, &n, diagonal, below, vectors.data, &stride, work, lwork,
                           iwork.data(), &liwork, info);
           }) &&
           with_workspace([&](double* work, int* lwork, int* info) {
             lapack.dormtr(&left_and_lower, &left_and_lower, &plain, &n, &n, reflections.data,
                           &their_stride, factors, vectors.data, &stride, work, lwork, info);
             // Its answer leaves out the triangular factor of a block, without which it is slow.
             constexpr int block = 64;
             if (*lwork < 0) *work = std::max(*work, real(Index{block} * (n + block + 1)));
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
