// Point-to-plane ICP (Chen and Medioni, 1992), trimmed (Chetverikov et al., 2002) and with
// Geman-McClure weights whose width shrinks as the fit improves.
#pragma once

#include "base/parallel.hpp"
#include "geometry/surface.hpp"

namespace eigenpca::detail::geometry {

struct Motion {
  Mat3 rotation = Mat3::Identity();
  Vec3 shift = Vec3::Zero();

  Vec3 operator()(const Vec3& point) const { return rotation * point + shift; }
};

/// It borrows what it is given, and may be used from any number of threads.
class Icp {
 public:
  /// The last stage gives the source's `own` patches, which then count as much as the target's.
  Icp(const Cloud& source, const Surface& target, double overlap, const Surface* own = nullptr);

  struct Fit {
    Motion motion;
    Array errors;  ///< The distances of the closest `overlap` share of the source, in no order.
    Motion loosest =
        {};  ///< `motion`, moved far along the direction that the target least resists.
  };

  /// Takes at most `steps` steps. At first, errors of about `width` still count.
  Fit refine(const Motion& start, int steps, double width) const;

  /// The root mean square distance of the source's points from their mean.
  double radius() const { return radius_; }
  /// The same between where two motions take them.
  double distance(const Motion& a, const Motion& b) const;

 private:
  struct Pair {
    const Point* partner = nullptr;
    Vec3 searched;  // where the point was when its partner was sought
    Vec3 moved;
    Vec3 offset;
    Mat3 metric;
  };
  using Twist = Eigen::Matrix<double, 6, 1>;
  struct NormalEquations {
    Eigen::Matrix<double, 6, 6> hessian;  // its lower triangle
    Twist gradient;
  };
  struct Step {
    Twist best;
    Twist loosest;
  };

  void find_partner(Pair& pair) const;
  void pair_up(const Motion& motion, std::vector<Pair>& pairs, Array& errors) const;
  NormalEquations linearize(const Vec3& centre, const std::vector<Pair>& pairs,
                            const Array& weights, Range range) const;
  Step solve(const Motion& motion, const std::vector<Pair>& pairs, const Array& weights) const;
  Motion advance(const Motion& motion, const Twist& twist) const;

  const Cloud& source_;
  const Surface& target_;
  const Surface* own_;
  Index kept_;
  Vec3 mean_;
  Mat3 covariance_;
  double radius_;
};

}  // namespace eigenpca::detail::geometry
