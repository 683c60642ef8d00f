// Prints this machine's limits on the given number of threads: float64 FMA operations a second
// (float32 has twice as many), and bytes a second read from memory.
#include <Eigen/Core>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "timing.hpp"

namespace {

volatile double sink = 0;

template <class Work>
double on_threads(int count, const Work& work) {
  return best_seconds(
      [&] {
        std::vector<std::thread> threads;
        for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
        for (std::thread& thread : threads) thread.join();
      },
      1.5);
}

}  // namespace

int main(int argc, char** argv) {
  const int threads = argc > 1 ? std::atoi(argv[1]) : 1;
  using Register = Eigen::Array<double, Eigen::internal::packet_traits<double>::size, 1>;
  constexpr int chains = 12;
  constexpr int rounds = 10'000'000;
  const double multiplying = on_threads(threads, [](int) {
    Register sums[chains];
    for (int c = 0; c < chains; ++c) sums[c].setConstant(sink + c);
    const double factor = 0.5 + 0 * sink;
    for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
      for (Register& sum : sums) sum = sum * factor + factor;
    }
    for (const Register& sum : sums) sink = sum.sum();
  });
  // Four streams for each thread keep more reads in flight than one.
  const Eigen::ArrayXXd values = Eigen::ArrayXXd::Ones((1 << 25) / threads + 72, 4 * threads);
  const double reading = on_threads(threads, [&](int i) {
    sink =
        (values.col(4 * i) + values.col(4 * i + 1) + values.col(4 * i + 2) + values.col(4 * i + 3))
            .sum();
  });
  std::printf("%g %g\n",
              2.0 * Register::SizeAtCompileTime * chains * rounds * threads / multiplying,
              8.0 * static_cast<double>(values.size()) / reading);
}
