// Normals that agree over a surface.
//
// A spanning tree (Hoppe et al., 1992) lets one bad link flip half of a surface. Here patches grow
// as in Boruvka's algorithm, but every link between two patches votes on whether they agree (after
// Jakob, Buchenau and Guthe, 2019).
#include <numeric>
#include <utility>

#include "base/parallel.hpp"
#include "base/sign.hpp"
#include "geometry/local.hpp"
#include "geometry/scatter.hpp"
#include "geometry/sets.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// Fewer links than this leave a random sample in pieces, and more only cost time.
constexpr Index least_links = 12;
constexpr Index usual_links = 20;
constexpr Index most_links = 32;
/// Patches triple in each round. After this many they are wider than the noise is deep.
constexpr int cautious_rounds = 3;
/// A surface is open if its flux is below this share of its projected area times its radius.
constexpr double open_flux = 0.05;

class Patches {
 public:
  Patches(const NeighbourGraph& graph, const plain::Matrix& normals)
      : graph_(graph), patch_(graph.size(), -1), on_border_(graph.size(), 1) {
    normals_.reserve(graph.size());
    for (Index i = 0; i < graph.size(); ++i) {
      normals_.push_back(get(normals, graph.point(i).row));
      if (!std::isnan(normals_[i][0])) patch_[i] = count_++;
    }
    list_members();
  }

  /// Joins each patch to the neighbour that it is surest of. Returns whether there was any.
  bool merge(bool cautious) {
    const std::vector<Link> links = surest_links(cautious);
    DisjointSets sets(count_);
    for (Index p = 0; p < count_; ++p) {
      if (links[p].to >= 0) sets.join(p, links[p].to, links[p].votes < 0);
    }
    Rows numbers(count_, -1);
    const Index before = std::exchange(count_, 0);
    for (Index i = 0; i < graph_.size(); ++i) {
      if (patch_[i] < 0) continue;
      const auto [root, opposed] = sets.find(patch_[i]);
      if (numbers[root] < 0) numbers[root] = count_++;
      patch_[i] = numbers[root];
      if (opposed) normals_[i] = -normals_[i];
    }
    list_members();
    return count_ < before;
  }

  void write(plain::Matrix& normals) const {
    for (Index p = 0; p < count_; ++p) {
      const double sign = faces_outward(p, normals.cols) ? 1 : -1;
      for (Index m = starts_[p]; m < starts_[p + 1]; ++m) {
        put(normals, graph_.point(members_[m]).row, sign * normals_[members_[m]]);
      }
    }
  }

 private:
  struct Link {
    Index to = -1;
    double votes = 0;
  };

  void list_members() {
    starts_.assign(count_ + 1, 0);
    for (const Index p : patch_) {
      if (p >= 0) ++starts_[p];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    members_.resize(starts_.back());
    for (Index i = graph_.size() - 1; i >= 0; --i) {
      if (patch_[i] >= 0) members_[--starts_[patch_[i]]] = i;
    }
  }

  /// Positive if the normals agree. Along an arc between two points, one normal is the other's
  /// mirror image (Xie, McDonnell and Qin, 2004), which holds round an edge and through a plate.
  /// Noise also puts points above one another, so a cautious vote ignores that part of the normals.
  double vote(Index i, Index j, bool cautious) const {
    const Vec3 step = graph_.position(j) - graph_.position(i);
    const double length2 = step.squaredNorm();
    const double stacked =
        length2 > 0 ? normals_[i].dot(step) * normals_[j].dot(step) / length2 : 0;
    const double agreement = normals_[i].dot(normals_[j]) - (cautious ? 1 : 2) * stacked;
    const double nearness = length2 > 0 ? 1.1 - length2 / graph_.radius2(i) : 1;
    const double square = agreement * agreement;
    return agreement * square * (cautious ? square * square : nearness * nearness);
  }

  std::vector<Link> surest_links(bool cautious) {
    std::vector<Link> surest(count_);
    const int threads = threads_for(5e-9 * real(graph_.size() * graph_.k()));
    for_parts(count_, threads, [&](Index /*part*/, Range patches) {
      std::vector<Link> links;
      for (Index p = patches.begin; p < patches.end(); ++p) {
        links.clear();
        for (Index m = starts_[p]; m < starts_[p + 1]; ++m) {
          if (m % 16384 == 0) checkpoint();
          const Index i = members_[m];
          if (on_border_[i] != 0) on_border_[i] = add_votes(i, cautious, links) ? 1 : 0;
        }
        for (const Link& link : links) {
          if (std::abs(link.votes) > std::abs(surest[p].votes)) surest[p] = link;
        }
      }
    });
    return surest;
  }

  /// Returns whether the point has any neighbour in another patch.
  bool add_votes(Index i, bool cautious, std::vector<Link>& links) const {
    bool any = false;
    for (Index n = 0; n < graph_.k(); ++n) {
      const Index j = graph_.neighbour(i, n);
      const Index to = patch_[j];
      if (to < 0 || to == patch_[i]) continue;
      const auto known = std::find_if(links.rbegin(), links.rend(),
                                      [&](const Link& link) { return link.to == to; });
      (known != links.rend() ? *known : links.emplace_back(Link{to})).votes += vote(i, j, cautious);
      any = true;
    }
    return any;
  }

  /// By the divergence theorem, the flux of position through a closed surface is positive. On a
  /// nearly flat one, the largest entry of the mean normal is to be positive.
  bool faces_outward(Index p, Index dims) const {
    const Vec3 anchor = graph_.position(members_[starts_[p]]);
    Scatter places;
    Vec3 facing = Vec3::Zero();
    double flux = 0;
    for (Index m = starts_[p]; m < starts_[p + 1]; ++m) {
      const Index i = members_[m];
      const double area = area_of(i, dims);
      const Vec3 place = graph_.position(i) - anchor;
      places.add(place.x(), place.y(), place.z(), area);
      facing += area * normals_[i];
      flux += area * normals_[i].dot(place);
    }
    if (!(places.weight() > 0)) return true;
    facing /= places.weight();
    flux = flux / places.weight() - facing.dot(places.mean());
    const double radius = std::sqrt(std::abs(places.covariance(places.weight()).trace()));
    if (std::abs(flux) > open_flux * facing.norm() * radius) return flux > 0;
    Vec3 upward = facing;
    fix_sign(upward);
    return upward == facing;
  }

  /// In proportion to the surface that a point stands for. A stray gets that of its neighbours.
  double area_of(Index i, Index dims) const {
    double radius2 = graph_.radius2(i);
    for (Index n = 0; n < graph_.k(); ++n)
      radius2 = std::min(radius2, graph_.radius2(graph_.neighbour(i, n)));
    return dims == 2 ? std::sqrt(radius2) : radius2;
  }

  const NeighbourGraph& graph_;
  std::vector<Vec3> normals_;
  Rows patch_;  // of each point; -1 if it has no normal
  std::vector<std::uint8_t> on_border_;
  Index count_ = 0;
  Rows starts_;  // of each patch in members_
  Rows members_;
};

void orient_distinct(const Tree& tree, Index k, plain::Matrix& normals) {
  const NeighbourGraph graph(tree, k > 0 ? std::clamp(k, least_links, most_links) : usual_links);
  begin_stage("orienting");
  Patches patches(graph, normals);
  for (int round = 0; patches.merge(round < cautious_rounds) || round < cautious_rounds;) ++round;
  patches.write(normals);
}

}  // namespace

// Copies of a point would use up its links, and leave a coarsely rounded scan in pieces.
void orient_consistently(const Tree& tree, Index k, plain::Matrix& normals) {
  Cloud distinct{{Matrix(tree.root().size, 3), normals.cols, {}}, normals.rows, {}};
  for_copies(tree, [&](const Point& point, const Point& first) {
    if (&point != &first) return;
    distinct.x.row(static_cast<Index>(distinct.rows.size())) = Vec3(point.at);
    distinct.rows.push_back(point.row);
  });
  const auto count = static_cast<Index>(distinct.rows.size());
  distinct.x.conservativeResize(count < tree.root().size ? count : 0, 3);
  if (distinct.size() == 0) return orient_distinct(tree, k, normals);
  orient_distinct(Tree(distinct), k, normals);
  for_copies(tree, [&](const Point& point, const Point& first) {
    put(normals, point.row, get(normals, first.row));
  });
}

}  // namespace eigenpca::detail::geometry
