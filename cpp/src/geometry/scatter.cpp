#include "geometry/scatter.hpp"

#include <Eigen/Geometry>

#include "kernels/dispatch.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// Of the rows of `x` about `centre`. `weights` may be empty.
Scatter scatter_of(const Matrix& x, const Array& weights, const Vec3& centre) {
  // Summing by blocks keeps the rounding error from growing with the number of points.
  constexpr Index block = 1024;
  Scatter total;
  for (Index first = 0; first < x.rows(); first += block) {
    Scatter part;
    const auto add_all = [&](const auto& weight_of) {
      for (Index i = first; i < std::min(first + block, x.rows()); ++i) {
        part.add(x(i, 0) - centre.x(), x(i, 1) - centre.y(), x(i, 2) - centre.z(), weight_of(i));
      }
    };
    weights.size() > 0 ? add_all(weights) : add_all([](Index /*row*/) { return 1.0; });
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
  const double n = cloud.total_weight();
  const double divisor = n > 1 ? n - 1 : 1;
  Vec3 guess;
  for (Index j = 0; j < 3; ++j) {
    const auto column = cloud.x.col(j).array();
    guess[j] = (cloud.is_weighted() ? (column * cloud.weights).sum() : column.sum()) / n;
  }
  const Scatter scatter = scatter_of(cloud.x, cloud.weights, guess);
  const Mat3 covariance = scatter.covariance(divisor);
  Pose pose{spectrum_of(covariance), guess + scatter.mean()};
  if (standardize) standardize_axes(cloud, covariance, pose);

  // A covariance holds small variances only to epsilon times the largest. Along the axes that it
  // gives, the points show them in full.
  if (standardize || pose.values[cloud.dims - 1] < 1e-6 * pose.values[0]) {
    Mat3 turned =
        scatter_of(project(cloud.x, pose), cloud.weights, Vec3::Zero()).covariance(divisor);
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

Matrix project(Matrix points, const Pose& pose) {
  const Mat3 axes = pose.axes;
  const Vec3 mean = pose.mean;
  const Index n = points.rows();
  double* const x = points.data();
  double* const y = x + n;
  double* const z = y + n;
  EIGENPCA_IVDEP
  for (Index i = 0; i < n; ++i) {
    const double dx = x[i] - mean[0];
    const double dy = y[i] - mean[1];
    const double dz = z[i] - mean[2];
    x[i] = dx * axes(0, 0) + dy * axes(0, 1) + dz * axes(0, 2);
    y[i] = dx * axes(1, 0) + dy * axes(1, 1) + dz * axes(1, 2);
    z[i] = dx * axes(2, 0) + dy * axes(2, 1) + dz * axes(2, 2);
  }
  return points;
}

double rounding_along(const Cloud& cloud, const Pose& pose, const Vec3& axis) {
  const Vec3 spread = (pose.axes.cwiseAbs2().transpose() * pose.values).cwiseSqrt();
  double sum = 4 * epsilon * std::sqrt(pose.values[0]);
  for (Index j = 0; j < 3; ++j) {
    sum +=
        0.5 * std::abs(axis[j]) * (cloud.rounding(j, pose.mean[j]) + cloud.precision * spread[j]);
  }
  return sum;
}

}  // namespace eigenpca::detail::geometry
