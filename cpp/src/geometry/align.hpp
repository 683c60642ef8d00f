// Two ways to find the motion between clouds. Both clouds are centred, and have one unit.
#pragma once

#include "geometry/icp.hpp"
#include "geometry/scatter.hpp"

namespace eigenpca::detail::geometry {

struct Placement {
  Motion motion;
  bool ambiguous = false;
};

/// A cloud's principal axes, as a rotation.
Pose frame_of(const Cloud& cloud);

/// The motions that take one frame onto another: 2 in the plane and 4 in space.
std::vector<Motion> frame_motions(const Pose& from, const Pose& to, Index dims);

/// The principal frames, and even samples for the coarse, middle and fine stages of ICP.
struct IcpSamples {
  Pose from, to;
  Cloud few, some, many;  ///< Of the source.
  Cloud rough, smooth;    ///< Of the target.
};
IcpSamples sample_for_icp(const Cloud& source, const Cloud& target);

/// By ICP from many starts. `whole` is the target's tree.
Placement place_by_icp(const Cloud& source, const Cloud& target, const Tree& whole,
                       const IcpSamples& samples, double overlap);

}  // namespace eigenpca::detail::geometry
