// A program of its own, linked with --wrap=malloc: transform into a buffer allocates nothing.
#include <atomic>

#include "data.hpp"

namespace {
std::atomic<int> allocations{0};
}

extern "C" void* __real_malloc(std::size_t size);
extern "C" void* __wrap_malloc(std::size_t size) {
  ++allocations;
  return __real_malloc(size);
}
void* operator new(std::size_t size) { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

template <class Matrix>
void check_no_allocation(int threads) {
  for (const auto& [d, k] : {std::pair{3, 2}, {40, 8}, {300, 150}, {400, 300}}) {
    const Matrix x = data::normal(500, d).template cast<typename Matrix::Scalar>();
    eigenpca::Options options = data::keeping(k);
    options.n_jobs = threads;
    eigenpca::PCA model(options);
    const Matrix expected = model.fit_transform(x);
    Matrix scores(500, k);
    model.transform(x, scores);  // each thread's first call makes its workspace
    int allocating_calls = 0;
    for (const int rows : {1, 1, 5, 5, 500, 500}) {
      const int before = allocations;
      CHECK(before > 0);
      model.transform(x.topRows(rows), scores.topRows(rows));
      allocating_calls += allocations != before;
      CHECK(scores.topRows(rows).isApprox(expected.topRows(rows)));
    }
    // A helper thread that started late may have had no share of the first call.
    CHECK(allocating_calls <= threads - 1);
  }
}

TEST(transform_into_a_buffer_allocates_nothing) {
  using Floats = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  for (const int threads : {1, 2}) {
    check_no_allocation<Eigen::MatrixXd>(threads);
    check_no_allocation<Floats>(threads);
  }
}
