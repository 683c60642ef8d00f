// The minimum covariance determinant estimate of location and scatter, in any dimension.
#pragma once

#include "stats/sample.hpp"

namespace eigenpca::detail {

struct McdFit {
  Rows support;  ///< The rows of least covariance determinant, ascending.
  Rows inliers;  ///< The rows within the 97.5% ellipsoid of the reweighted estimate, ascending.
  bool exact_fit = false;  ///< The support is flat, and the inliers are the rows in its flat.
  Vector location;         ///< (d): the mean of the inliers, in the units of the input.
  Matrix covariance;       ///< (d, d): theirs, made consistent for normal data.
};

/// For a centred sample with more rows than dimensions. The support has `support_size` rows, or
/// (n + d + 1) / 2 if that is more. Call it under a Call; no result depends on the threads.
McdFit fit_mcd(const Sample& sample, Index support_size = 0);

/// The same for finite values with one observation a row.
McdFit fit_mcd(Matrix values, Index support_size = 0);

}  // namespace eigenpca::detail
