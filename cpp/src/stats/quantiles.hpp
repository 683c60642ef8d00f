// Distribution functions and their inverses. They are thread-safe.
#pragma once

namespace eigenpca::detail {

/// P(X <= x) for a chi-squared X with any real number of degrees of freedom above 0.
double chi2_cdf(double degrees, double x);

/// The x at which chi2_cdf is `share`, for a share in (0, 1).
double chi2_quantile(double degrees, double share);

/// The same for the standard normal distribution.
double normal_quantile(double share);

/// The same for Hotelling's T-squared of a new normal row, in `dims` dimensions, under the mean and
/// covariance of `rows` > `dims` others. It is a multiple of an F quantile.
double hotelling_quantile(double dims, double rows, double share);

}  // namespace eigenpca::detail
