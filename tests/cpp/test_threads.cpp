#include <atomic>
#include <thread>

#include "data.hpp"

using namespace data;
using eigenpca::PCA;

TEST(one_to_sixty_four_threads) {
  const MatrixXd x = with_spectrum(4000, 90, power_law(90));
  for (const int n_jobs : {1, 2, 7, 64}) {
    eigenpca::Options options = keeping(5);
    options.n_jobs = n_jobs;
    check_bound(PCA(options).fit(x), x, power_law(90));
  }
}

TEST(transform_while_another_thread_refits) {
  const MatrixXd inputs[] = {normal(200, 12), normal(200, 12, 1)};
  PCA model(keeping(3));
  const MatrixXd expected[] = {model.fit(inputs[0]).transform(inputs[0]),
                               model.fit(inputs[1]).transform(inputs[0])};
  std::atomic<int> wrong{0};
  std::vector<std::thread> readers;
  for (int i = 0; i < 3; ++i) {
    readers.emplace_back([&] {
      for (int round = 0; round < 100; ++round) {
        const MatrixXd scores = std::as_const(model).transform(inputs[0]);
        if (scores != expected[0] && scores != expected[1]) ++wrong;
      }
    });
  }
  for (int round = 0; round < 100; ++round) model.fit(inputs[round % 2]);
  for (std::thread& reader : readers) reader.join();
  CHECK(wrong == 0);
}

TEST(inside_the_callers_parallel_region) {
  const MatrixXd x = with_spectrum(3000, 60, power_law(60));
  std::vector<PCA> models(4, PCA(keeping(3)));
#ifdef _OPENMP
#pragma omp parallel for num_threads(2)
#endif
  for (int i = 0; i < 4; ++i) models[i].fit(x);
  for (const PCA& model : models) check_bound(model, x, power_law(60));
}

TEST(a_callback_cancels_a_threaded_fit) {
  const MatrixXd row = normal(1, 50);
  const Eigen::Map<const MatrixXd, 0, Eigen::Stride<1, Eigen::Dynamic>> endless(
      row.data(), Index{1} << 40, 50, {1, 0});
  eigenpca::Options options = keeping(2);
  options.n_jobs = 3;
  PCA model(options);
  const MatrixXd before = model.fit(normal(20, 50)).components();
  options.progress = [](const char* stage, double) { throw std::runtime_error(stage); };
  model.set_options(options);
  CHECK_THROWS(std::runtime_error, "reading", model.fit(endless));
  CHECK(model.components() == before);
}
