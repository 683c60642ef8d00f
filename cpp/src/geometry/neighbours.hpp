// The exact neighbourhood in a tree of every point of that or another tree. The points of a leaf
// share one walk of the tree, which gathers all that lies near the leaf; each then picks from those
// candidates.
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

/// A sink that calls a function.
class SinkOf final : public NeighbourhoodSink {
 public:
  explicit SinkOf(FunctionRef<void(const Neighbourhood&)> use) : use_(use) {}
  void take(const Neighbourhood& neighbourhood) override { use_(neighbourhood); }

 private:
  FunctionRef<void(const Neighbourhood&)> use_;
};

/// The k nearest of the points within `radius`, in the tree's units. If k is 0, all of them.
struct Reach {
  Index k = 0;
  double radius = infinity;
};

/// Calls task(search) several times, in parallel. Each task calls search(its own sink) once, and
/// between them the sinks are given every point of `queries`. Nothing that they see depends on the
/// threads.
using Search = FunctionRef<void(NeighbourhoodSink&)>;
void for_neighbourhoods(const Tree& tree, const Tree& queries, Reach reach,
                        FunctionRef<void(Search)> task);

/// The k nearest points of each point, itself among them unless over k coincide. Points are
/// numbered in the tree's order, so that neighbours are near in memory.
class NeighbourGraph {
 public:
  /// The tree must outlive the graph. k is lowered to its size.
  NeighbourGraph(const Tree& tree, Index k);

  Index size() const { return radii2_.size(); }
  Index k() const { return k_; }
  const Point& point(Index i) const { return points_[i]; }
  Vec3 position(Index i) const { return Vec3(points_[i].at); }
  /// The j-th of point i's neighbours, in no order.
  Index neighbour(Index i, Index j) const { return links_[i * k_ + j]; }
  /// The squared distance to the farthest of them.
  double radius2(Index i) const { return radii2_[i]; }

 private:
  const Point* points_;
  Index k_;
  std::vector<std::uint32_t> links_;
  Array radii2_;
};

}  // namespace eigenpca::detail::geometry
