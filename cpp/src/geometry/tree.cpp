#include "geometry/tree.hpp"

#include <cstring>

#include "base/parallel.hpp"
#include "base/random.hpp"

namespace eigenpca::detail::geometry {
namespace {

using Node = Tree::Node;

/// Hands out pairs of nodes from blocks that never move.
class Arena {
 public:
  explicit Arena(std::vector<std::unique_ptr<Node[]>>& blocks) : blocks_(blocks) {}

  Node* pair() {
    if (used_ == block_size) {
      blocks_.push_back(std::make_unique<Node[]>(block_size));
      used_ = 0;
    }
    used_ += 2;
    return &blocks_.back()[used_ - 2];
  }

 private:
  static constexpr Index block_size = 128;
  std::vector<std::unique_ptr<Node[]>>& blocks_;
  Index used_ = block_size;
};

Node node_of(const Point* points, Index size) {
  Box box;
  for (Index i = 0; i < size; ++i) box.include(points[i].at);
  return {box, points, size};
}

/// Where to cut along `axis`; points below go left, and neither side is empty. The middle of the
/// box keeps cells square and cuts through gaps. Staying within a sample's inner values bounds the
/// depth, however uneven the density.
double choose_cut(const Node& node, int axis) {
  Random random(node.size);
  double least = infinity;
  double most = -infinity;
  for (int i = 0; i < 8; ++i) {
    const double value =
        node.points[static_cast<Index>(random.uniform() * real(node.size))].at[axis];
    least = std::min(least, value);
    most = std::max(most, value);
  }
  const double low = node.box.low[axis];
  const double cut = std::clamp((low + node.box.high[axis]) / 2, least, most);
  return cut > low ? cut : std::nextafter(low, infinity);
}

/// As bytes. Copied field by field, a point stalls the CPU when it is read again in wider pieces.
EIGENPCA_INLINE void swap_whole(Point& a, Point& b) {
  char first[sizeof(Point)];
  char second[sizeof(Point)];
  std::memcpy(first, &a, sizeof a);
  std::memcpy(second, &b, sizeof b);
  std::memcpy(&a, second, sizeof a);
  std::memcpy(&b, first, sizeof b);
}

/// Gives the node two children and returns them, or returns null if it is a leaf.
Node* split(Node& node, Arena& arena) {
  if (node.size <= Tree::leaf_size) return nullptr;
  auto* const points = const_cast<Point*>(node.points);
  const auto side = [&](int j) { return node.box.high[j] - node.box.low[j]; };
  int axis = side(1) > side(0) ? 1 : 0;
  if (side(2) > side(axis)) axis = 2;
  if (side(axis) == 0) {
    std::sort(points, points + node.size, [](auto& a, auto& b) { return a.row < b.row; });
    return nullptr;
  }
  if (node.size > 32768) checkpoint();
  const double cut = choose_cut(node, axis);
  // Every point is swapped, whichever side it is on, because a branch could not be predicted.
  Index left = 0;
  for (Index i = 0; i < node.size; ++i) {
    const bool below = points[i].at[axis] < cut;
    swap_whole(points[i], points[left]);
    left += static_cast<Index>(below);
  }
  Node* const children = arena.pair();
  children[0] = node_of(points, left);
  children[1] = node_of(points + left, node.size - left);
  node.children = children;
  return children;
}

void grow(Node& node, Arena& arena) {
  if (Node* const children = split(node, arena)) {
    grow(children[0], arena);
    grow(children[1], arena);
  }
}

void list_leaves(const Node& node, std::vector<const Node*>& leaves) {
  if (node.children == nullptr) return leaves.push_back(&node);
  list_leaves(node.children[0], leaves);
  list_leaves(node.children[1], leaves);
}

/// Calls visit(child, its squared distance), for the nearer child first.
template <class Visit>
EIGENPCA_INLINE void visit_children(const Node& node, const double* query, const Visit& visit) {
  double gaps[2];
  for (int c = 0; c < 2; ++c) gaps[c] = node.children[c].box.distance2(query, query);
  const int nearer = gaps[1] < gaps[0] ? 1 : 0;
  visit(node.children[nearer], gaps[nearer]);
  visit(node.children[1 - nearer], gaps[1 - nearer]);
}

void search(const Node& node, const double* query, std::size_t k, std::vector<Neighbour>& found) {
  if (node.children != nullptr) {
    return visit_children(node, query, [&](const Node& child, double gap) {
      if (found.size() < k || gap <= found[0].distance2 * (1 + 4 * epsilon)) {
        search(child, query, k, found);
      }
    });
  }
  const Index size = node.is_heap() ? std::min(node.size, static_cast<Index>(k)) : node.size;
  for (const Point* point = node.points; point < node.points + size; ++point) {
    const Neighbour next{point->distance2(query), point};
    if (found.size() == k) {
      if (!(next < found[0])) continue;
      std::pop_heap(found.begin(), found.end());
      found.pop_back();
    }
    found.push_back(next);
    std::push_heap(found.begin(), found.end());
  }
}

/// Lowers `best` to the least squared distance that exceeds `above`.
void approach(const Node& node, const double* query, double above, Neighbour& best) {
  if (node.children != nullptr) {
    return visit_children(node, query, [&](const Node& child, double gap) {
      if (gap < best.distance2) approach(child, query, above, best);
    });
  }
  Neighbour least = best;
  const Point* const end = node.points + (node.is_heap() ? 1 : node.size);
  for (const Point* point = node.points; point < end; ++point) {
    const double distance2 = point->distance2(query);
    if (distance2 < least.distance2 && distance2 > above) least = {distance2, point};
  }
  best = least;
}

}  // namespace

Tree::Tree(const Cloud& cloud) : points_(new Point[cloud.size()]) {
  begin_stage("sorting");
  const Index n = cloud.size();
  const int threads = threads_for(5e-8 * real(n));
  for_parts(n, threads, [&](Index /*part*/, Range range) {
    for (Index i = range.begin; i < range.end(); ++i) {
      points_[i] = {{cloud.x(i, 0), cloud.x(i, 1), cloud.x(i, 2)}, cloud.row(i)};
    }
  });
  root_ = node_of(points_.get(), n);

  // Large nodes are split level by level, and each small one is finished by a single task.
  const Index small = threads > 1 ? n / (Index{8} * threads) : n;
  for (std::vector<Node*> level{&root_}; !level.empty();) {
    const std::size_t first = storage_.size();
    storage_.resize(first + level.size());
    std::vector<Node*> children(level.size());
    parallel_for(static_cast<Index>(level.size()), threads, [&](Index i) {
      Arena arena(storage_[first + i]);
      if (level[i]->size <= small) return grow(*level[i], arena);
      children[i] = split(*level[i], arena);
    });
    level.clear();
    for (Node* const pair : children) {
      if (pair != nullptr) level.insert(level.end(), {pair, pair + 1});
    }
  }
  list_leaves(root_, leaves_);
}

void Tree::nearest(const double* query, Index k, std::vector<Neighbour>& found) const {
  found.clear();
  search(root_, query, k, found);
}

Neighbour Tree::closest(const double* query, const Point* hint) const {
  if (hint == nullptr) hint = root_.points;
  Neighbour best{hint->distance2(query), hint};
  approach(root_, query, -1, best);
  return best;
}

double Tree::spacing2(const double* query) const {
  Neighbour best{infinity, nullptr};
  approach(root_, query, 0, best);
  return best.distance2;
}

// No cut divides points that coincide, so they share a leaf.
void for_copies(const Tree& tree, FunctionRef<void(const Point&, const Point&)> use) {
  for (const Node* leaf : tree.leaves()) {
    for (const Point* point = leaf->points; point < leaf->points + leaf->size; ++point) {
      const auto same = [&](const Point& other) {
        return std::equal(other.at, other.at + 3, point->at);
      };
      use(*point, *std::find_if(leaf->points, point, same));
    }
  }
}

Rows distinct_points(const Cloud& cloud) {
  Rows rows;
  for_copies(Tree(cloud), [&](const Point& point, const Point& first) {
    if (&point == &first) rows.push_back(point.row);
  });
  std::sort(rows.begin(), rows.end());
  return rows;
}

}  // namespace eigenpca::detail::geometry
