#include "model/minka.hpp"

#include <cmath>

namespace eigenpca::detail {

// Terms that depend on one kept value alone are carried from k to k + 1, which makes it O(d^2).
Index minka(const Vector& values, double samples) {
  const Index d = values.size();
  const double pi = std::acos(-1.0);
  const auto log_sum = [](const auto& terms) { return terms.max(1e-300).log().sum(); };
  double prior = 0;
  double log_values = 0;
  double log_pairs = 0;
  Index best = 1;
  double best_evidence = -std::numeric_limits<double>::infinity();
  for (Index k = 1; k < d; ++k) {
    const double newest = values[k - 1];
    const auto kept = values.head(k).array();
    const double left = real(d - k);
    const double noise = values.tail(d - k).mean();
    prior += std::log(0.5) + std::lgamma((left + 1) / 2) - (left + 1) / 2 * std::log(pi);
    log_values += std::log(newest);
    log_pairs += log_sum(newest - values.tail(d - k).array()) +
                 log_sum(1 / newest - kept.head(k - 1).inverse());
    const double parameters = real(d) * real(k) - real(k) * real(k + 1) / 2;
    const double log_hessian =
        log_pairs + left * log_sum(1 / noise - kept.inverse()) + parameters * std::log(samples);
    const double evidence = prior - samples / 2 * (log_values + left * std::log(noise)) +
                            (parameters + real(k)) / 2 * std::log(2 * pi) - log_hessian / 2 -
                            real(k) / 2 * std::log(samples);
    // The approximation fails at a tie, where it would be infinite; no cut lies beyond one.
    if (k > 1 && newest - values[k] <= 1e-12 * newest) break;
    if (evidence > best_evidence) {
      best_evidence = evidence;
      best = k;
    }
  }
  return best;
}

}  // namespace eigenpca::detail
