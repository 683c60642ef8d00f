// The moments of a few 3-D points and their principal frame, in fixed-size types.
#pragma once

#include "base/portable.hpp"
#include "geometry/cloud.hpp"

namespace eigenpca::detail::geometry {

/// Plain sums. They are accurate if the points are given relative to one that lies among them.
class Scatter {
 public:
  EIGENPCA_INLINE void add(double x, double y, double z, double weight = 1) {
    weight_ += weight;
    x_ += weight * x;
    y_ += weight * y;
    z_ += weight * z;
    xx_ += weight * x * x;
    yy_ += weight * y * y;
    zz_ += weight * z * z;
    xy_ += weight * y * x;
    xz_ += weight * x * z;
    yz_ += weight * y * z;
  }
  EIGENPCA_INLINE void add(const Vec3& point) { add(point.x(), point.y(), point.z()); }

  Scatter operator+(Scatter other) const {
    using S = Scatter;
    for (const auto sum : {&S::x_, &S::y_, &S::z_, &S::xx_, &S::yy_, &S::zz_, &S::xy_, &S::xz_,
                           &S::yz_, &S::weight_})
      other.*sum += this->*sum;
    return other;
  }

  double weight() const { return weight_; }
  Vec3 mean() const { return Vec3(x_, y_, z_) * (1 / weight_); }
  /// The sum of outer products about the origin.
  Mat3 products() const {
    Mat3 sum;
    sum << xx_, xy_, xz_, xy_, yy_, yz_, xz_, yz_, zz_;
    return sum;
  }
  /// The same about the mean, over `divisor`.
  EIGENPCA_INLINE Mat3 covariance(double divisor) const {
    const double sums[] = {x_, y_, z_};
    const Mat3 all = products();
    return Mat3::NullaryExpr([&, share = 1 / weight_, gain = 1 / divisor](Index i, Index j) {
      return (all(i, j) - sums[i] * (sums[j] * share)) * gain;
    });
  }

 private:
  // Eigen's pairs would be put together in memory, and reading one back stalls the CPU.
  double x_ = 0, y_ = 0, xx_ = 0, yy_ = 0, xz_ = 0, yz_ = 0, xy_ = 0, zz_ = 0, z_ = 0;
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
    scales_[i] = unit_for(unit);  // its inverse, without a division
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
inline Vec3 positive(const Vec3& axis) {
  const auto cleared = [&](Index j) { return std::abs(axis[j]) < 1e-14 ? 0 : axis[j]; };
  const double x = cleared(0), y = cleared(1), z = cleared(2);
  const double sign = std::copysign(1.0, x != 0 ? x : y != 0 ? y : z);
  return {sign * x + 0.0, sign * y + 0.0, sign * z + 0.0};  // the sum turns -0 into 0
}

}  // namespace eigenpca::detail::geometry
