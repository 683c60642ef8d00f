#include "stats/gaussian.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {
namespace {

/// Rows are worked on by columns, in blocks that stay in the first-level cache.
constexpr Index block_rows = 320;

/// A block takes d^2 operations a row, so from here on each one is long enough for a checkpoint.
constexpr Index many_columns = 16;

/// The floor of a variance, relative to it: a few hundred roundings of the sums that made it.
constexpr double relative_floor = 1e-13;
/// Keeps the logarithm and the inverse of a variance of zero finite.
constexpr double absolute_floor = 1e-250;

}  // namespace

void Gaussian::fit(const Sample& sample, const Rows& rows, double slack) {
  const Index d = sample.dims;
  const auto n = static_cast<Index>(rows.size());
  block_.resize(block_rows, d);
  mean_.setZero(d);
  covariance_.setZero(d, d);
  // One pass, about the first row. It is one of the rows, so little cancels.
  for (Index first = 0; first < n; first += block_rows) {
    if (d >= many_columns) checkpoint();
    const Index count = std::min(block_rows, n - first);
    const auto column = [&](Index j) { return Array::MapAligned(&block_(0, j), count); };
    for (Index j = 0; j < d; ++j) {
      const double* from = sample.x.col(j).data();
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
  for (Index j = 0; j < d; ++j) mean_[j] = sample.x(rows[0], j) + mean_[j] / real(n);
  factorize(sample, slack);
}

void Gaussian::factorize(const Sample& sample, double slack) {
  // Rounding can leave the covariance of flat data indefinite by more than the floor.
  for (bool factored = false; !factored; slack *= 10) {
    lower_ = covariance_;
    for (Index j = 0; j < sample.dims; ++j) {
      const double rounding = sample.rounding(j, mean_[j]);
      const double variance = std::abs(lower_(j, j));
      lower_(j, j) =
          variance + slack * ((relative_floor + sample.precision * sample.precision) * variance +
                              rounding * rounding + absolute_floor);
    }
    factored = kernels().cholesky(mat(lower_));
  }
  log_determinant_ = 0;
  for (Index j = 0; j < sample.dims; ++j) log_determinant_ += 2 * std::log(lower_(j, j));
}

void Gaussian::distances(const Sample& sample, Array& squares) {
  squares.setZero(sample.size());
  for (Index first = 0; first < sample.size(); first += block_rows) {
    if (sample.dims >= many_columns) checkpoint();
    const Index count = std::min(block_rows, sample.size() - first);
    double* __restrict sum = &squares[first];
    for (Index j = 0; j < sample.dims; ++j) {
      // What is left of the column once the earlier ones have explained their part.
      double* __restrict solved = &block_(0, j);
      const double* __restrict x = sample.x.col(j).data() + first;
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

}  // namespace eigenpca::detail
