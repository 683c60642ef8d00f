// The mean and covariance of some rows in any dimension, and distances under them.
#pragma once

#include "stats/sample.hpp"

namespace eigenpca::detail {

/// Refitting one to as many rows allocates nothing. It is not thread-safe.
class Gaussian {
 public:
  /// To at least two rows. The variances get `slack` times a floor at the level of rounding, which
  /// keeps the distances and the determinant of flat data finite and meaningful.
  void fit(const Sample& sample, const Rows& rows, double slack = 1);

  const Vector& mean() const { return mean_; }
  /// Without the floor.
  const Matrix& covariance() const { return covariance_; }
  double log_determinant() const { return log_determinant_; }

  /// The squared Mahalanobis distance of every row.
  void distances(const Sample& sample, Array& squares);

 private:
  void factorize(const Sample& sample, double slack);

  Vector mean_;
  Matrix covariance_;
  Matrix lower_;  // the Cholesky factor
  double log_determinant_ = 0;
  Matrix block_;
};

}  // namespace eigenpca::detail
