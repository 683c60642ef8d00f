// A mixture of bars: parts that are even along their length and Gaussian across it and at their
// ends.
#pragma once

#include "geometry/scatter.hpp"

namespace eigenpca::detail::geometry {

using Parts = std::vector<Scatter>;

/// Once built, it may be used from any number of threads.
class Bars {
 public:
  /// Fits the `parts` of a sample afresh, with the points where they meet shared between them, and
  /// joins those that are one bar. `blur` is added to every variance.
  Bars(const Cloud& sample, const Parts& parts, double blur);

  std::size_t size() const { return bars_.size(); }
  Index likeliest(const Vec3& point) const;
  /// The squared distance to the nearest part, in its standard deviations.
  double remoteness(const Vec3& point) const;

 private:
  struct Bar {
    Scatter sums;
    Pose pose;
    Mat3 whiten;     // into deviations of the Gaussian ends and sides
    double low = 0;  // where the even length ends, in the same units
    double high = 0;
    double log_peak = 0;

    Vec3 place_of(const Vec3& point) const { return whiten * (point - pose.mean); }
    Vec3 point_at(double along) const {
      return pose.mean + pose.axes.row(0).transpose() * (along * std::sqrt(pose.values[1]));
    }
    double length() const;
    void set_ends(double first, double second);
    double log_density(const Vec3& point) const;
  };
  /// The shares of the points that one round gives to a bar.
  struct Claim {
    Scatter sums;
    double beyond[2] = {};  // the weight past each end
    double pull[2] = {};    // and that times its distance

    void add(const Bar& bar, const Vec3& point, double share);
  };
  using Mixture = std::vector<Bar>;

  Bar bar_of(const Scatter& sums) const;
  Bar refit(const Bar& bar, const Claim& claim) const;
  double settle(const Cloud& sample, Mixture& bars) const;
  bool join_two(const Cloud& sample, double& likelihood);

  Index dims_;
  double blur_;
  Mixture bars_;
};

/// Schwarz's penalty for one part's parameters, among that many points.
inline double part_penalty(Index dims, Index points) {
  return (dims == 2 ? 3 : 5) * std::log(real(points));
}

}  // namespace eigenpca::detail::geometry
