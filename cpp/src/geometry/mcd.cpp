// The public face of the minimum covariance determinant estimate.
#include "stats/mcd.hpp"

#include "base/parallel.hpp"
#include "eigenpca/geometry_plain.hpp"
#include "geometry/cloud.hpp"

eigenpca::plain::MCD eigenpca::plain::mcd(const DenseView& points, const RunOptions& options) {
  using namespace detail;
  using namespace detail::geometry;
  const Call call(options.n_jobs, &options.progress);
  Cloud cloud = read_cloud(points, "points", 2, true);
  cloud.centre_robustly();
  const McdFit fit = fit_mcd(cloud);
  const Index d = cloud.dims;
  return {{fit.location.data(), fit.location.data() + d},
          {d, d, {fit.covariance.data(), fit.covariance.data() + d * d}},
          mask_of(cloud, fit.support),
          mask_of(cloud, fit.inliers),
          fit.exact_fit};
}
