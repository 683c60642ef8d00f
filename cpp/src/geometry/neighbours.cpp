#include "geometry/neighbours.hpp"

#include <numeric>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "kernels/dispatch.hpp"

namespace eigenpca::detail::geometry {
namespace {

using Node = Tree::Node;

/// The points near a box, laid out for the kernel.
class Vicinity {
 public:
  explicit Vicinity(Index k) : k_(k) {}

  /// Gathers all within a squared distance of the box, or returns false if there are over `most`.
  bool gather(const Node& root, const Box& box, double reach2, Index most) {
    count_ = 0;
    reserve(0);
    masses_.clear();
    if (!visit(root, box, reach2 * (1 + 8 * epsilon), most)) return false;
    if (!masses_.empty()) masses_.resize(count_, 1);
    for (Index i = 0; i < count_; ++i) {
      for (Index j = 0; j < 3; ++j) at_[j][i] = points[i]->at[j];
    }
    std::fill_n(&at_[0][count_], Shortlist::padding, infinity);
    return true;
  }

  void reserve(Index count) {
    const auto size = static_cast<std::size_t>(count + Shortlist::padding);
    if (size <= points.size()) return;
    points.resize(2 * size);
    found.resize(2 * size);
    keys_.resize(2 * size);
    for (auto& column : at_) column.resize(2 * size);
  }

  Shortlist shortlist() {
    return {at_[0].data(), at_[1].data(), at_[2].data(), count_, keys_.data(), found.data()};
  }
  const double* masses() const { return masses_.empty() ? nullptr : masses_.data(); }

  std::vector<const Point*> points;
  std::vector<std::int32_t> found;

 private:
  bool visit(const Node& node, const Box& box, double reach2, Index most) {
    if (node.children != nullptr) {
      for (const Node* child : {node.children, node.children + 1}) {
        const bool near = box.distance2(child->box.low, child->box.high) <= reach2;
        if (near && !visit(*child, box, reach2, most)) return false;
      }
      return true;
    }
    // Of a heap, no more than k points can be among the nearest; within a radius, one weighs as
    // all.
    const Index size = node.is_heap() ? std::clamp<Index>(k_, 1, node.size) : node.size;
    reserve(count_ + size);
    if (node.is_heap() && k_ == 0) {
      masses_.resize(count_, 1);
      masses_.push_back(real(node.size));
    }
    const Box bounds = box;
    const Point** const list = points.data();
    Index count = count_;
    for (const Point* point = node.points; point < node.points + size; ++point) {
      list[count] = point;
      count += static_cast<Index>(bounds.distance2(point->at, point->at) <= reach2);
    }
    count_ = count;
    return count <= most;
  }

  Index k_;
  Index count_ = 0;
  std::vector<double> at_[3];
  std::vector<float> keys_;
  std::vector<double> masses_;
};

class Searcher {
 public:
  Searcher(const Tree& tree, Reach reach, NeighbourhoodSink& sink)
      : tree_(tree),
        k_(reach.k),
        radius2_(reach.radius * reach.radius),
        sink_(sink),
        near_(reach.k) {}

  void search(const Node& leaf) {
    copies_ = leaf.is_heap() ? leaf.size : 1;
    waiting_.resize(leaf.size / copies_);
    std::iota(waiting_.begin(), waiting_.end(), leaf.points);
    k_ > 0 ? search_nearest(leaf) : search_radius(leaf);
  }

 private:
  /// The kernel divides by a squared reach.
  static double usable(double reach2) { return std::clamp(reach2, 1e-300, 1e300); }

  /// More candidates than this cost each point more than a walk of its own.
  Index most_candidates() const { return 600 + 30 * k_; }

  void search_radius(const Node& leaf) {
    const Index all = tree_.root().size;
    const bool compact = leaf.box.diagonal2() <= 16 * radius2_;
    const bool shared =
        near_.gather(tree_.root(), leaf.box, radius2_, compact ? all : most_candidates());
    for (const Point* query : waiting_) {
      if (!shared) {
        Box alone;
        alone.include(query->at);
        near_.gather(tree_.root(), alone, radius2_, all);
      }
      deliver_within(*query);
    }
  }

  void deliver_within(const Point& query) {
    deliver(query, nearest_(near_.shortlist(), query.at, usable(radius2_), 0, guess_));
  }

  // The reach is guessed from the last leaf. A point that has k candidates within it is done, and
  // the others try again with more. Where the density jumps, points search the tree alone.
  void search_nearest(const Node& leaf) {
    const double cell = leaf.box.diagonal2() / real(leaf.size);
    if (reach2_ == 0) reach2_ = 0.4 * cell * real(k_);
    if (cell > 0 && cell_ > 0) reach2_ *= std::clamp(std::sqrt(cell / cell_), 0.25, 4.0);
    cell_ = cell;
    double reach2 = reach2_;
    double needed = 0;
    for (int round = 0; round < 6 && !waiting_.empty() && reach2 > 0; ++round) {
      Box box;
      for (const Point* query : waiting_) box.include(query->at);
      // With a margin for the kernel's single precision.
      const double whole_radius2 = usable(radius2_ * (1 + 1e-5));
      reach2 = std::min(usable(reach2), whole_radius2);
      if (!near_.gather(tree_.root(), box, reach2, most_candidates())) {
        if (needed > 0) break;
        reach2 /= 6;
        continue;
      }
      const Shortlist list = near_.shortlist();
      const std::size_t before = waiting_.size();
      std::size_t left = 0;
      for (const Point* query : waiting_) {
        const Index listed = nearest_(list, query->at, reach2, k_, guess_);
        if (listed == 0 && reach2 == whole_radius2) {
          needed += reach2;
          deliver_within(*query);
          continue;
        }
        if (listed == 0) {
          waiting_[left++] = query;
          continue;
        }
        if (listed > k_) drop_farthest(*query, listed);
        needed += reach2 * std::min(guess_, 1.5F);
        deliver(*query, k_);
      }
      waiting_.resize(left);
      reach2 *= 2 * left > before ? 3 : 2;
    }
    for (const Point* query : waiting_) needed += search_alone(*query);
    reach2_ = 1.5 * needed * real(copies_) / real(leaf.size);
  }

  /// Returns the squared distance of the farthest neighbour.
  double search_alone(const Point& query) {
    tree_.nearest(query.at, k_, ranked_);
    near_.reserve(k_);
    for (Index i = 0; i < k_; ++i) {
      near_.points[i] = ranked_[i].point;
      near_.found[i] = static_cast<std::int32_t>(i);
    }
    deliver(query, k_);
    return ranked_[0].distance2;
  }

  /// Settles, in double precision and then by row, what the kernel left tied.
  void drop_farthest(const Point& query, Index listed) {
    std::int32_t* const found = near_.found.data();
    const float* keys = near_.shortlist().keys;
    const auto nearer = [&](std::int32_t a, std::int32_t b) {
      const bool close = std::abs(keys[a] - keys[b]) <= 1e-6F * keys[a];
      return close ? neighbour(query, a) < neighbour(query, b) : keys[a] < keys[b];
    };
    if (listed > k_ + 4) return std::nth_element(found, found + k_, found + listed, nearer);
    for (; listed > k_; --listed)
      *std::max_element(found, found + listed, nearer) = found[listed - 1];
  }

  Neighbour neighbour(const Point& query, std::int32_t candidate) const {
    const Point* point = near_.points[candidate];
    return {point->distance2(query.at), point};
  }

  /// Hands over those of the first `listed` that lie within the radius.
  void deliver(const Point& query, Index listed) {
    Index size = listed;
    if (radius2_ < infinity) {
      size = 0;
      for (Index i = 0; i < listed; ++i) {
        near_.found[size] = near_.found[i];
        size += static_cast<Index>(neighbour(query, near_.found[i]).distance2 <= radius2_);
      }
    }
    sink_.take({&query, copies_, near_.found.data(), size, near_.points.data(), near_.masses()});
  }

  const Tree& tree_;
  Index k_;
  double radius2_;
  NeighbourhoodSink& sink_;
  decltype(Kernels::nearest) nearest_ = kernels().nearest;
  Vicinity near_;
  std::vector<const Point*> waiting_;
  std::vector<Neighbour> ranked_;
  Index copies_ = 1;
  double reach2_ = 0;  // what the last leaf needed, with a margin
  double cell_ = 0;    // its size for each point
  float guess_ = 1;
};

}  // namespace

void for_neighbourhoods(const Tree& tree, const Tree& queries, Reach reach,
                        FunctionRef<void(Search)> task) {
  begin_stage("searching");
  constexpr Index leaves_per_task = 64;
  const auto count = static_cast<Index>(queries.leaves().size());
  const Index tasks = (count + leaves_per_task - 1) / leaves_per_task;
  parallel_for(tasks, threads_for(4e-7 * real(queries.root().size)), [&](Index t) {
    task([&](NeighbourhoodSink& sink) {
      Searcher searcher(tree, reach, sink);
      const Range range = part_of(count, tasks, t);
      for (Index leaf = range.begin; leaf < range.end(); ++leaf) {
        if (leaf % 4 == 0) checkpoint(real(leaf) / real(count));
        searcher.search(*queries.leaves()[leaf]);
      }
    });
  });
}

NeighbourGraph::NeighbourGraph(const Tree& tree, Index k)
    : points_(tree.root().points), k_(std::min(k, tree.root().size)) {
  const Index n = tree.root().size;
  if (n > std::numeric_limits<std::int32_t>::max())
    refuse("There are ", n, " points, but at most 2^31 - 1 can be linked. Use fewer.");
  require_memory(real(n) * real(k_) / 2, "the graph of neighbours");
  links_.resize(n * k_);
  radii2_.resize(n);
  const auto link = [&](const Neighbourhood& near) {
    for (Index i = near.query - points_; i < near.query - points_ + near.copies; ++i) {
      double radius2 = 0;
      for (Index j = 0; j < k_; ++j) {
        const Point* other = near.candidates[near.found[j]];
        links_[i * k_ + j] = static_cast<std::uint32_t>(other - points_);
        radius2 = std::max(radius2, other->distance2(near.query->at));
      }
      radii2_[i] = radius2;
    }
  };
  for_neighbourhoods(tree, tree, {k_}, [&](Search search) {
    SinkOf sink(link);
    search(sink);
  });
}

}  // namespace eigenpca::detail::geometry
