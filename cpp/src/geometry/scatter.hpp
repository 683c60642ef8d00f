// The moments of a few 3-D points and their principal frame, in fixed-size types.
#pragma once

#include "base/portable.hpp"
#include "geometry/cloud.hpp"

namespace eigenpca::detail::geometry {

/// Plain sums. They are accurate if the points are given relative to one that lies among them.
class Scatter {
 public:
  EIGENPCA_INLINE void add(double x, double y, double z, double weight = 1) {
    const Pair xy(x, y);
    const Pair weighted = weight * xy;
    weight_ += weight;
    x_y_ += weighted;
    z_ += weight * z;
    xx_yy_ += weighted * xy;
    xz_yz_ += weighted * z;
    xy_zz_ += Pair(x, z) * (weight * Pair(y, z));
  }
  EIGENPCA_INLINE void add(const Vec3& point) { add(point.x(), point.y(), point.z()); }

  Scatter operator+(Scatter other) const {
    other.weight_ += weight_;
    other.x_y_ += x_y_;
    other.z_ += z_;
    other.xx_yy_ += xx_yy_;
    other.xz_yz_ += xz_yz_;
    other.xy_zz_ += xy_zz_;
    return other;
  }

  double weight() const { return weight_; }
  Vec3 mean() const { return Vec3(x_y_[0], x_y_[1], z_) * (1 / weight_); }
  /// The sum of outer products about the origin.
  Mat3 products() const {
    Mat3 sum;
    sum << xx_yy_[0], xy_zz_[0], xz_yz_[0], xy_zz_[0], xx_yy_[1], xz_yz_[1], xz_yz_[0], xz_yz_[1],
        xy_zz_[1];
    return sum;
  }
  /// The same about the mean, over `divisor`.
  Mat3 covariance(double divisor) const {
    return (products() - Vec3(x_y_[0], x_y_[1], z_) * mean().transpose()) * (1 / divisor);
  }

 private:
  using Pair = Eigen::Array2d;
  Pair x_y_{0, 0}, xx_yy_{0, 0}, xz_yz_{0, 0}, xy_zz_{0, 0};
  double z_ = 0;
  double weight_ = 0;
};

struct Spectrum3 {
  Vec3 values;  ///< Descending, and not negative.
  Mat3 axes;    ///< One a row. For 2-D data the last is the z axis.
};

/// Positive semi-definite matrices that are solved together, which fills the vector registers.
class Spectra {
 public:
  static constexpr Index capacity = 32;

  void set(Index i, const Mat3& matrix) {
    // The kernel squares the entries, which beside a far point can be tiny.
    const double unit = unit_for(matrix.trace());
    scales_[i] = 1 / unit;
    const double entries[] = {matrix(0, 0), matrix(1, 1), matrix(2, 2),
                              matrix(2, 1), matrix(2, 0), matrix(1, 0)};
    for (Index e = 0; e < 6; ++e) table_[e * capacity + i] = entries[e] * unit;
  }
  void solve(Index count);
  Spectrum3 operator[](Index i) const {
    Spectrum3 s;
    for (Index a = 0; a < 3; ++a) {
      s.values[a] = table_[a * capacity + i] * scales_[i];
      for (Index j = 0; j < 3; ++j) s.axes(a, j) = table_[(6 + 3 * a + j) * capacity + i];
    }
    return s;
  }

 private:
  alignas(64) double table_[16 * capacity];
  double scales_[capacity];
};

Spectrum3 spectrum_of(const Mat3& matrix);

/// A cloud's mean and axes, in its own coordinates.
struct Pose : Spectrum3 {
  Vec3 mean;
};

/// Variances that the rounding of the coordinates explains are exactly 0. The axes have any signs.
/// If `standardize`, the first axis is that of the z-scores, and need not have the most variance.
Pose fit_pose(const Cloud& cloud, bool standardize = false);

/// (n, 3): the points along the pose's axes, from its mean, in the memory that they came in.
Matrix project(Matrix points, const Pose& pose);

/// Whether axes a and a + 1 have so nearly the same variance that the frame could turn between
/// them.
inline bool are_tied(const Spectrum3& spectrum, Index a) {
  return spectrum.values[a + 1] >= 0.95 * spectrum.values[a];
}

/// The largest distance along `axis` that rounding explains, among points spread as in `pose`.
double rounding_along(const Cloud& cloud, const Pose& pose, const Vec3& axis);

/// The unit vector or its opposite, whichever has x > 0, or the next coordinate where x is 0.
inline Vec3 positive(Vec3 axis) {
  for (double& entry : axis) entry = std::abs(entry) < 1e-14 ? 0 : entry;
  const double first = axis.x() != 0 ? axis.x() : axis.y() != 0 ? axis.y() : axis.z();
  return (axis * std::copysign(1.0, first)).array() + 0.0;  // the sum turns -0 into 0
}

}  // namespace eigenpca::detail::geometry
