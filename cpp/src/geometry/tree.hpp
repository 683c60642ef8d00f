// A k-d tree whose leaves are runs of one array, so that points near in space are near in memory.
#pragma once

#include <memory>

#include "base/function_ref.hpp"
#include "geometry/cloud.hpp"

namespace eigenpca::detail::geometry {

struct Point {
  double at[3];
  Index row;  ///< The caller's.

  double distance2(const double* other) const {
    const double x = at[0] - other[0];
    const double y = at[1] - other[1];
    const double z = at[2] - other[2];
    return x * x + y * y + z * z;
  }
};

struct Box {
  double low[3] = {infinity, infinity, infinity};
  double high[3] = {-infinity, -infinity, -infinity};

  void include(const double* at) {
    for (int j = 0; j < 3; ++j) {
      low[j] = std::min(at[j], low[j]);
      high[j] = std::max(at[j], high[j]);
    }
  }
  /// The squared distance to the box from `from` to `to`, or to a point if both are the same.
  EIGENPCA_INLINE double distance2(const double* from, const double* to) const {
    using Pair = Eigen::Array2d;
    const Pair xy = (Pair(low) - Pair(to)).max(Pair(from) - Pair(high)).max(0).square();
    const Pair z = (Pair(low[2], from[2]) - Pair(to[2], high[2])).max(0).square();
    return xy.sum() + z.sum();
  }
  double diagonal2() const { return Point{{low[0], low[1], low[2]}, 0}.distance2(high); }
};

/// A squared distance and a point. Of two at one distance, the earlier row is the nearer.
struct Neighbour {
  double distance2;
  const Point* point;

  bool operator<(const Neighbour& other) const {
    return distance2 < other.distance2 ||
           (distance2 == other.distance2 && point->row < other.point->row);
  }
};

/// Once built, it may be searched from any number of threads.
class Tree {
 public:
  /// A leaf holds at most this many points, unless it is a heap: points that all coincide, in the
  /// order of their rows.
  static constexpr Index leaf_size = 32;

  struct Node {
    Box box;
    const Point* points = nullptr;
    Index size = 0;
    const Node* children = nullptr;  ///< Two, or null for a leaf.

    bool is_heap() const { return children == nullptr && size > leaf_size; }
  };

  /// The cloud must have been rescaled, and must not be empty.
  explicit Tree(const Cloud& cloud);

  const Node& root() const { return root_; }
  /// In the order of their points.
  const std::vector<const Node*>& leaves() const { return leaves_; }

  /// The k points nearest to `query`, as a heap with the farthest first.
  void nearest(const double* query, Index k, std::vector<Neighbour>& found) const;

  /// A nearest point to `query`. A `hint` of one that lies near shortens the search.
  Neighbour closest(const double* query, const Point* hint = nullptr) const;
  /// The squared distance to the nearest point that does not coincide with it, or infinity.
  double spacing2(const double* query) const;

 private:
  std::unique_ptr<Point[]> points_;
  Node root_;
  std::vector<std::vector<std::unique_ptr<Node[]>>> storage_;
  std::vector<const Node*> leaves_;
};

/// Calls use(point, the first of the points that coincide with it) for every point.
void for_copies(const Tree& tree, FunctionRef<void(const Point&, const Point&)> use);

/// The first point at each position that occurs, of a cloud that skipped no rows.
Rows distinct_points(const Cloud& cloud);

}  // namespace eigenpca::detail::geometry
