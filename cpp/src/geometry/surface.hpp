// A cloud as ICP sees it: an even sample of its points, each with the shape around it.
#pragma once

#include "geometry/tree.hpp"

namespace eigenpca::detail::geometry {

/// At most `count` of the points, spread more evenly than they are. They are in a random order.
Cloud even_sample(const Cloud& shuffled, Index count);

/// Whether the points fill an area or a volume, as the pixels of a mask do. They are in a random
/// order.
bool is_solid(const Cloud& shuffled);

/// The points of a solid that have their neighbours to one side, in their order.
Cloud skin_of(const Cloud& solid);

/// Once built, it may be used from any number of threads.
class Surface {
 public:
  /// The piece of curve, surface or solid around a point.
  struct Patch {
    /// offset' * metric * offset is the squared distance from its plane or line, or from the point
    /// itself inside a solid.
    Mat3 metric = Mat3::Identity();
    double radius = 0;  ///< How far it reaches.

    /// The same, with the distance past its edge added.
    Mat3 metric_for(const Vec3& offset) const;
  };

  /// The points are distinct.
  explicit Surface(const Cloud& points);

  const Tree& tree() const { return tree_; }
  const Patch& patch(Index row) const { return patches_[row]; }
  /// The distance of each point from the patch of the next: what noise and the gaps between points
  /// leave of a perfect fit.
  const Array& misfits() const { return misfits_; }
  /// Their root mean square, without the strays'.
  double roughness() const { return roughness_; }

 private:
  Tree tree_;
  std::vector<Patch> patches_;
  Array misfits_;
  double roughness_ = 0;
};

}  // namespace eigenpca::detail::geometry
