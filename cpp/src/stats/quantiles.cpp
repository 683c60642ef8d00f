#include "stats/quantiles.hpp"

#include <cmath>
#include <utility>

#include "base/numbers.hpp"

namespace eigenpca::detail {
namespace {

struct Tails {
  double lower;
  double upper;
};

/// log Gamma(a). std::lgamma writes a global, so threads may not share it.
double log_gamma(double a) {
  constexpr double stirling_from = 100;  // where the first omitted term, a^-7 / 1680, is rounding
  constexpr double log_root_two_pi = 0.91893853320467274178;
  if (a < stirling_from) return std::log(std::tgamma(a));
  const double inverse2 = 1 / (a * a);
  return (a - 0.5) * std::log(a) - a + log_root_two_pi +
         (1.0 / 12 - (1.0 / 360 - inverse2 / 1260) * inverse2) / a;
}

/// The regularised incomplete gamma functions. Up to the mean, the lower one is a power series
/// (Abramowitz and Stegun, 6.5.29); past it, the upper one is a continued fraction (6.5.31).
Tails gamma_tails(double a, double x) {
  if (!(x > 0)) return {0, 1};
  const double factor = std::exp(a * std::log(x) - x - log_gamma(a));
  if (x < a + 1) {
    double term = 1 / a;
    double sum = term;
    for (Index n = 1; term > epsilon * sum; ++n) sum += term *= x / (a + real(n));
    return {factor * sum, 1 - factor * sum};
  }
  // Steed's summation: each step is the difference between two successive convergents.
  double ratio = 1 / (x + 1 - a);
  double step = ratio;
  double sum = step;
  for (Index n = 1; std::abs(step) > epsilon * sum; ++n) {
    const double numerator = real(n) * (a - real(n));
    const double next = 1 / (x + 1 - a + 2 * real(n) + numerator * ratio);
    step *= -numerator * ratio * next;
    ratio = next;
    sum += step;
  }
  return {1 - factor * sum, factor * sum};
}

/// The regularised incomplete beta functions at x = odds / (1 + odds), from the continued fraction
/// of the tail in which it converges quickly (Abramowitz and Stegun, 26.5.8), summed as above.
Tails beta_tails(double a, double b, double odds) {
  if (!(odds > 0)) return {0, 1};
  const bool mirrored = odds > (a + 1) / (b + 1);
  if (mirrored) {
    std::swap(a, b);
    odds = 1 / odds;
  }
  const double x = odds / (1 + odds);
  double ratio = 1;
  double step = 1;
  double sum = 1;
  for (Index n = 1; std::abs(step) > epsilon * sum; ++n) {
    const double m = std::floor(real(n) / 2);
    const double numerator = x * (n % 2 == 1 ? -(a + m) * (a + b + m) : m * (b - m)) /
                             ((a + real(n) - 1) * (a + real(n)));
    const double next = 1 / (1 + numerator * ratio);
    step *= -numerator * ratio * next;
    ratio = next;
    sum += step;
  }
  const double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
  const double tail =
      std::exp(-a * std::log1p(1 / odds) - b * std::log1p(odds) - log_beta) / a * sum;
  return mirrored ? Tails{1 - tail, tail} : Tails{tail, 1 - tail};
}

/// The positive value with those tails, by bisection on the smaller, which has all its digits.
template <class TailsAt>
double invert(const TailsAt& tails_at, double guess, Tails wanted) {
  const auto is_below = [&](double x) {
    const Tails tails = tails_at(x);
    return wanted.lower < 0.5 ? tails.lower < wanted.lower : tails.upper > wanted.upper;
  };
  double high = guess;
  while (is_below(high)) high *= 2;
  double low = high / 2;
  while (low > 0 && !is_below(low)) high = std::exchange(low, low / 2);
  for (int bit = 0; bit < std::numeric_limits<double>::digits; ++bit) {
    const double middle = (low + high) / 2;
    (is_below(middle) ? low : high) = middle;
  }
  return high;
}

double invert_chi2(double degrees, Tails wanted) {
  return invert([&](double x) { return gamma_tails(degrees / 2, x / 2); }, degrees, wanted);
}

}  // namespace

double chi2_cdf(double degrees, double x) {
  return std::isinf(x) && x > 0 ? 1 : gamma_tails(degrees / 2, x / 2).lower;
}

double chi2_quantile(double degrees, double share) {
  return invert_chi2(degrees, {share, 1 - share});
}

double normal_quantile(double share) {
  if (share == 0.5) return 0;
  const double outside = 2 * std::min(share, 1 - share);
  return std::copysign(std::sqrt(invert_chi2(1, {1 - outside, outside})), share - 0.5);
}

double hotelling_quantile(double dims, double rows, double share) {
  if (dims == 0) return 0;
  // With more rows, the logarithms of the beta function cancel by more than the quantile changes.
  constexpr double as_many_as_infinite = 1e8;
  if (rows > as_many_as_infinite) return chi2_quantile(dims, share);
  const auto tails_at = [&](double odds) { return beta_tails(dims / 2, (rows - dims) / 2, odds); };
  return (rows - 1 / rows) * invert(tails_at, dims / rows, {share, 1 - share});
}

}  // namespace eigenpca::detail
