#include "geometry/gaussian.hpp"

#include <cmath>

namespace eigenpca::detail::geometry {
namespace {

/// Rows are worked on by columns, in blocks that stay in the first-level cache.
constexpr Index block_rows = 320;

}  // namespace

void Gaussian::fit(const Cloud& cloud, const Rows& rows, double slack) {
  const Index d = cloud.dims;
  const auto n = static_cast<Index>(rows.size());
  block_.resize(block_rows, d);
  mean_.setZero(d);
  covariance_.setZero(d, d);
  // One pass, about the first row. It is one of the rows, so little cancels.
  for (Index first = 0; first < n; first += block_rows) {
    const Index count = std::min(block_rows, n - first);
    const auto column = [&](Index j) { return Array::MapAligned(&block_(0, j), count); };
    for (Index j = 0; j < d; ++j) {
      const double* from = cloud.x.col(j).data();
      const double shift = from[rows[0]];
      double* to = &block_(0, j);
      for (Index i = 0; i < count; ++i) to[i] = from[rows[first + i]] - shift;
      mean_[j] += column(j).sum();
      for (Index k = 0; k <= j; ++k) covariance_(j, k) += (column(j) * column(k)).sum();
    }
  }
  for (Index j = 0; j < d; ++j) {
    for (Index k = 0; k <= j; ++k) {
      covariance_(j, k) = (covariance_(j, k) - mean_[j] * mean_[k] / real(n)) / real(n - 1);
      covariance_(k, j) = covariance_(j, k);
    }
  }
  for (Index j = 0; j < d; ++j) mean_[j] = cloud.x(rows[0], j) + mean_[j] / real(n);
  factorize(cloud, slack);
}

void Gaussian::factorize(const Cloud& cloud, double slack) {
  lower_ = covariance_;
  log_determinant_ = 0;
  for (Index j = 0; j < cloud.dims; ++j) {
    const double rounding = cloud.rounding(j, mean_[j]);
    const double floor = slack * (1e-13 * std::abs(lower_(j, j)) + rounding * rounding + 1e-250);
    for (Index k = 0; k <= j; ++k) {
      double rest = lower_(j, k);
      for (Index m = 0; m < k; ++m) rest -= lower_(j, m) * lower_(k, m);
      lower_(j, k) = k < j ? rest / lower_(k, k) : std::sqrt(std::max(rest, 0.0) + floor);
    }
    log_determinant_ += 2 * std::log(lower_(j, j));
  }
}

void Gaussian::distances(const Cloud& cloud, Array& squares) {
  squares.setZero(cloud.size());
  for (Index first = 0; first < cloud.size(); first += block_rows) {
    const Index count = std::min(block_rows, cloud.size() - first);
    double* __restrict sum = &squares[first];
    for (Index j = 0; j < cloud.dims; ++j) {
      // What is left of the column once the earlier ones have explained their part.
      double* __restrict solved = &block_(0, j);
      const double* __restrict x = cloud.x.col(j).data() + first;
      const double mean = mean_[j];
      for (Index i = 0; i < count; ++i) solved[i] = x[i] - mean;
      for (Index k = 0; k < j; ++k) {
        const double* __restrict earlier = &block_(0, k);
        const double factor = lower_(j, k) / lower_(k, k);
        for (Index i = 0; i < count; ++i) solved[i] -= factor * earlier[i];
      }
      const double precision = 1 / (lower_(j, j) * lower_(j, j));
      for (Index i = 0; i < count; ++i) sum[i] += solved[i] * solved[i] * precision;
    }
  }
}

// From the closed forms for 1 and 2 degrees, two degrees at a time.
double chi2_cdf(Index degrees, double x) {
  const double half = x / 2;
  const bool odd = degrees % 2 == 1;
  double share = odd ? std::erf(std::sqrt(half)) : -std::expm1(-half);
  double log_term = (odd ? 0.5 * std::log(4 * half / pi) : std::log(half)) - half;
  for (Index reached = odd ? 1 : 2; reached < degrees; reached += 2) {
    share -= std::exp(log_term);
    log_term += std::log(x / real(reached + 2));
  }
  return share;
}

double chi2_quantile(Index degrees, double share) {
  double low = 0;
  double high = 100 + 4 * real(degrees);
  for (int step = 0; step < 60; ++step) {
    const double middle = (low + high) / 2;
    (chi2_cdf(degrees, middle) < share ? low : high) = middle;
  }
  return high;
}

}  // namespace eigenpca::detail::geometry
