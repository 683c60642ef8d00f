// The exact neighbourhood of every point of a tree. The points of a leaf share one walk of the
// tree, which gathers all that lies near the leaf; each then picks from those candidates.
#pragma once

#include "base/function_ref.hpp"
#include "geometry/tree.hpp"

namespace eigenpca::detail::geometry {

/// It is valid only during the call that it is passed to.
struct Neighbourhood {
  /// `copies` consecutive points that coincide, and so share this neighbourhood.
  const Point* query;
  Index copies;
  /// The neighbours are candidates found[0] ... found[size - 1].
  const std::int32_t* found;
  Index size;
  const Point* const* candidates;
  /// Null, or how many coincident points each candidate stands for.
  const double* masses;
};

/// Takes neighbourhoods on one thread.
class NeighbourhoodSink {
 public:
  virtual ~NeighbourhoodSink() = default;
  virtual void take(const Neighbourhood& neighbourhood) = 0;
};

/// The k nearest points, or if k is 0 those within `radius`, in the tree's units.
struct Reach {
  Index k = 0;
  double radius = 0;
};

/// Calls task(search) several times, in parallel. Each task calls search(its own sink) once, and
/// between them the sinks are given every point. Nothing that they see depends on the threads.
using Search = FunctionRef<void(NeighbourhoodSink&)>;
void for_neighbourhoods(const Tree& tree, Reach reach, FunctionRef<void(Search)> task);

}  // namespace eigenpca::detail::geometry
