// Faults that are injected into the kernel table and the LAPACK slots.
#include <atomic>
#include <eigenpca/config.hpp>

#include "data.hpp"
#include "kernels/dispatch.hpp"

using namespace data;
using eigenpca::PCA;
using eigenpca::Solver;
using eigenpca::detail::kernels;
using eigenpca::detail::Mat;

namespace {

struct Restore {
  const eigenpca::detail::Kernels saved = kernels();
  ~Restore() { kernels() = saved; }
};

std::atomic<int> calls{0};

bool gives_up(Mat<double>, double*) {
  ++calls;
  return false;
}

bool gives_nan(Mat<double> a, double*) {
  ++calls;
  a(0, 0) = NAN;
  return true;
}

}  // namespace

TEST(another_decomposition_takes_over) {
  const Restore restore;
  kernels().inverse_iterate = [](eigenpca::detail::Bands, const double*, Mat<double>) {
    return false;
  };
  const MatrixXd x = with_spectrum(90, 30, geometric(30));
  for (const auto broken : {gives_up, gives_nan}) {
    kernels().eigh = kernels().svd = broken;
    for (const Solver solver : {Solver::automatic, Solver::gram, Solver::full, Solver::lanczos}) {
      calls = 0;
      check_bound(PCA(keeping(25, solver)).fit(x), x, geometric(30));
      CHECK(calls > 0);
    }
  }
}

TEST(when_nothing_converges_the_error_is_clean) {
  const Restore restore;
  PCA model;
  const MatrixXd before = model.fit(normal(9, 2)).components();
  kernels().eigh = gives_up;
  kernels().jacobi_column = [](Mat<double>, Mat<double>, Index, double) { return Index{1}; };
  CHECK_THROWS(std::runtime_error, "converged", model.fit(normal(9, 2, 1)));
  CHECK(model.components() == before);
}

TEST(an_allocation_fails_inside_a_parallel_region) {
  const Restore restore;
  const MatrixXd x = normal(6000, 40);
  eigenpca::Options options = keeping(2);
  options.n_jobs = 4;
  PCA model(options);
  const MatrixXd before = model.fit(x.topRows(50)).components();
  kernels().f64.cross = [](Mat<double>, Mat<double>, eigenpca::detail::Bytes) {
    if (++calls % 7 == 0) throw std::bad_alloc();
  };
  CHECK_THROWS(std::bad_alloc, "", model.fit(x));
  CHECK_THROWS(std::bad_alloc, "", model.partial_fit(x));
  CHECK(model.components() == before && model.n_samples() == 50);
}

TEST(lapack_fails_to_converge) {
  eigenpca::set_lapack("broken", [] {
    eigenpca::Lapack lapack;
    lapack.dsyevd = [](char*, char*, int*, double*, int*, double*, double* work, int* lwork, int*,
                       int*, int* info) {
      ++calls;
      work[0] = 1;
      *info = *lwork < 0 ? 0 : 1;
    };
    return lapack;
  });
  const MatrixXd x = with_spectrum(710, 700, power_law(700));
  calls = 0;
  PCA model;
  model.fit(x);
  eigenpca::set_lapack(nullptr, nullptr);
  CHECK(calls == 2);
  check_bound(model, x, power_law(700));
}
