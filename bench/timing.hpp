#pragma once

#include <algorithm>
#include <chrono>

/// The shortest of at least three runs that last `budget` seconds in all.
template <class Work>
double best_seconds(const Work& work, double budget = 0.5) {
  double best = 1e300;
  for (int run = 0; run < 3 || budget > 0; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const double seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    best = std::min(best, seconds);
    budget -= seconds;
  }
  return best;
}
