#include "geometry/scatter.hpp"

#include <Eigen/Geometry>

#include "kernels/dispatch.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// Of the rows of `x` about `centre`.
Scatter scatter_of(const Matrix& x, const Vec3& centre) {
  // Summing by blocks keeps the rounding error from growing with the number of points.
  constexpr Index block = 1024;
  Scatter total;
  for (Index first = 0; first < x.rows(); first += block) {
    Scatter part;
    for (Index i = first; i < std::min(first + block, x.rows()); ++i) {
      part.add(x(i, 0) - centre.x(), x(i, 1) - centre.y(), x(i, 2) - centre.z());
    }
    total = total + part;
  }
  return total;
}

/// Makes the first axis that of the z-scores, and the others the principal axes across it.
void standardize_axes(const Cloud& cloud, const Mat3& covariance, Pose& pose) {
  Vec3 scale = covariance.diagonal().cwiseMax(0).cwiseSqrt();
  Vec3 inverse;
  for (Index j = 0; j < 3; ++j) {
    inverse[j] = scale[j] > cloud.rounding(j, pose.mean[j]) ? 1 / scale[j] : 0;
  }
  if (inverse.isZero(0)) return;
  const Mat3 correlation = covariance.cwiseProduct(inverse * inverse.transpose());
  const Vec3 first =
      spectrum_of(correlation).axes.row(0).transpose().cwiseProduct(scale).normalized();
  const Vec3 second = cloud.dims == 2 ? Vec3(-first.y(), first.x(), 0) : first.unitOrthogonal();
  pose.axes << first.transpose(), second.transpose(), first.cross(second).transpose();
}

}  // namespace

void Spectra::solve(Index count) { kernels().eigh3(table_, count, capacity); }

Spectrum3 spectrum_of(const Mat3& matrix) {
  Spectra one;
  one.set(0, matrix);
  one.solve(1);
  return one[0];
}

Pose fit_pose(const Cloud& cloud, bool standardize) {
  const double n = real(cloud.size());
  const double divisor = std::max(n - 1, 1.0);
  Vec3 guess;
  for (Index j = 0; j < 3; ++j) guess[j] = cloud.x.col(j).sum() / n;
  const Scatter scatter = scatter_of(cloud.x, guess);
  const Mat3 covariance = scatter.covariance(divisor);
  Pose pose{spectrum_of(covariance), guess + scatter.mean()};
  if (standardize) standardize_axes(cloud, covariance, pose);

  // A covariance holds small variances only to epsilon times the largest. Along the axes that it
  // gives, the points show them in full.
  if (standardize || pose.values[cloud.dims - 1] < 1e-6 * pose.values[0]) {
    Mat3 turned = scatter_of(project(cloud, pose), Vec3::Zero()).covariance(divisor);
    const double along_first = turned(0, 0);
    if (standardize) {
      // Uncoupled, and larger than the others, the first axis stays as it is.
      const double larger = 2 * turned.trace();
      turned.row(0).setZero();
      turned.col(0).setZero();
      turned(0, 0) = larger;
    }
    const Spectrum3 correction = spectrum_of(turned);
    pose.axes = correction.axes * pose.axes;
    pose.values = correction.values;
    if (standardize) pose.values[0] = std::max(along_first, 0.0);
  }
  for (Index a = 2; a >= 0; --a) {
    const bool noise = std::sqrt(pose.values[a]) <= rounding_along(cloud, pose, pose.axes.row(a));
    if (!noise && pose.values[a] > 0) break;
    pose.values[a] = 0;
  }
  return pose;
}

Matrix project(const Cloud& cloud, const Pose& pose) {
  Matrix along(cloud.size(), 3);
  const auto centred = [&](Index j) { return cloud.x.col(j).array() - pose.mean[j]; };
  for (Index a = 0; a < cloud.dims; ++a) {
    along.col(a) =
        centred(0) * pose.axes(a, 0) + centred(1) * pose.axes(a, 1) + centred(2) * pose.axes(a, 2);
  }
  if (cloud.dims == 2) along.col(2).setZero();
  return along;
}

double rounding_along(const Cloud& cloud, const Pose& pose, const Vec3& axis) {
  double sum = 4 * epsilon * std::sqrt(pose.values[0]);
  for (Index j = 0; j < 3; ++j) sum += 0.5 * std::abs(axis[j]) * cloud.rounding(j, pose.mean[j]);
  return sum;
}

}  // namespace eigenpca::detail::geometry
