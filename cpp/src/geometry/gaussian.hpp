// The mean and covariance of some rows in any dimension, and distances under them.
#pragma once

#include "geometry/cloud.hpp"

namespace eigenpca::detail::geometry {

/// Refitting one to as many rows allocates nothing. It is not thread-safe.
class Gaussian {
 public:
  /// To at least two rows. The variances get `slack` times a floor at the level of rounding, which
  /// keeps the distances and the determinant of flat data finite and meaningful.
  void fit(const Cloud& cloud, const Rows& rows, double slack = 1);

  const Vector& mean() const { return mean_; }
  /// Without the floor.
  const Matrix& covariance() const { return covariance_; }
  double log_determinant() const { return log_determinant_; }

  /// The squared Mahalanobis distance of every point.
  void distances(const Cloud& cloud, Array& squares);

 private:
  void factorize(const Cloud& cloud, double slack);

  Vector mean_;
  Matrix covariance_;
  Matrix lower_;  // the Cholesky factor
  double log_determinant_ = 0;
  Matrix block_;
};

/// The chi-squared distribution with that many degrees of freedom, and its inverse.
double chi2_cdf(Index degrees, double x);
double chi2_quantile(Index degrees, double share);

}  // namespace eigenpca::detail::geometry
