// Gives an outline back the parts that a robust method cut off.
//
// Half of a thin outline lies on one edge, so to a statistic the other edge is an outlier. What
// tells it from a clump is its shape: it is thin, and it is joined to the points that were kept.
#include <map>

#include "base/parallel.hpp"
#include "geometry/local.hpp"
#include "geometry/robust.hpp"
#include "geometry/scatter.hpp"
#include "geometry/sets.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail::geometry {
namespace {

constexpr Index most_sites = 16384;
/// Random points on a curve leave a gap that k links do not bridge about once in 2^k points.
constexpr Index most_curve_links = 20;
constexpr Index least_curve_links = 6;
/// Fewer points than this have no shape to judge.
constexpr Index least_piece = 10;
constexpr Index scrap_passes = 3;

/// The share of a piece's largest local variance that lies across it, at the median. In a round
/// clump that is about 0.4 in the plane and 0.2 in space. `across` is the axis to look along.
double thickness(const Cloud& piece, Index k, Index across) {
  const Tree tree(piece);
  const plain::Matrix values = fit_locally(piece, tree, {k}, false).eigenvalues;
  Array ratios(piece.size());
  for (Index i = 0; i < piece.size(); ++i) {
    const Vec3 local = get(values, i);
    ratios[i] = local[0] > 0 ? local[across] / local[0] : 1;
  }
  return Selector().median(ratios);
}

/// A noisy edge is thin only from afar, and a winding one only from near.
bool is_thin(const Cloud& piece, Index across) {
  const double limit = across == 1 ? 0.12 : 0.05;
  for (const Index count : {Index{64}, Index{512}, most_sites}) {
    if (thickness(piece.subset(sample_rows(piece.size(), count)), least_piece, across) < limit)
      return true;
    if (count >= piece.size()) break;
  }
  // So few neighbours are often thin by chance, and must be thinner.
  return piece.size() >= 2 * least_piece && thickness(piece, across + 3, across) < limit / 5;
}

/// Distinct points, each linked to those that are among its nearest and have it among theirs.
/// Such links follow the density of the object, and do not reach out to clutter.
class Outline {
 public:
  Outline(const Cloud& sites, const Tree& tree, const std::vector<std::uint8_t>& kept)
      : sites_(sites),
        graph_(tree, std::clamp(sites.size() / 8, least_curve_links, most_curve_links)),
        kept_(kept),
        across_(fit_pose(sites.subset(rows_within(sites.remoteness(), 100))).values[2] > 0 ? 2
                                                                                           : 1) {}

  /// For each site that is given back, the squared distance that it speaks for; for others, -1.
  Array restored() const {
    Array reach2 = Array::Constant(sites_.size(), -1);
    std::vector<std::uint8_t> trusted = kept_;
    Rows scraps;
    Rows thin;
    for (const auto& [root, piece] : pieces()) {
      const bool small = static_cast<Index>(piece.members.size()) < least_piece;
      if (small ? !piece.touches : !belongs(piece)) continue;
      Rows& list = small ? scraps : thin;
      list.insert(list.end(), piece.members.begin(), piece.members.end());
    }
    for (const Index i : thin) trusted[graph_.point(i).row] = 1;
    const auto restore = [&](Index i) {
      const Index row = graph_.point(i).row;
      if (reach2[row] >= 0 || !lies_on_outline(i, trusted)) return;
      reach2[row] = graph_.radius2(i);
      trusted[row] = 1;
    };
    for (const Index i : thin) restore(i);
    // A scrap cannot vouch for itself, so it is taken in from its ends, a point or more in a pass.
    for (Index pass = 0; pass < scrap_passes; ++pass) {
      for (const Index i : scraps) restore(i);
    }
    return reach2;
  }

 private:
  /// Linked points that were all left out.
  struct Piece {
    Rows members;
    bool touches = false;  ///< It is linked to a point that was kept.
  };

  bool is_kept(Index i) const { return kept_[graph_.point(i).row] != 0; }
  double distance2(Index i, Index j) const { return graph_.point(i).distance2(graph_.point(j).at); }

  std::map<Index, Piece> pieces() const {
    DisjointSets sets(graph_.size());
    std::vector<bool> touches(graph_.size());
    for (Index i = 0; i < graph_.size(); ++i) {
      for (Index n = 0; n < graph_.k() && !is_kept(i); ++n) {
        const Index j = graph_.neighbour(i, n);
        if (distance2(i, j) > graph_.radius2(j) * (1 + 1e-9)) continue;
        if (is_kept(j)) {
          touches[i] = true;
        } else {
          sets.join(i, j);
        }
      }
    }
    std::map<Index, Piece> all;
    for (Index i = 0; i < graph_.size(); ++i) {
      if (is_kept(i)) continue;
      Piece& piece = all[sets.find(i).root];
      piece.members.push_back(i);
      piece.touches = piece.touches || touches[i];
    }
    return all;
  }

  bool belongs(const Piece& piece) const {
    Rows rows;
    for (const Index i : piece.members) rows.push_back(graph_.point(i).row);
    const Cloud points = sites_.subset(rows);
    return (piece.touches || runs_alongside(points)) && is_thin(points, across_);
  }

  /// Whether it is the other edge of a strip whose ends are missing or sparse: nearly as many
  /// points as were kept, as long as they are, and nearer to them than that length.
  bool runs_alongside(const Cloud& piece) const {
    constexpr double nearly = 0.7;
    Rows rows;
    for (Index i = 0; i < sites_.size(); ++i) {
      if (kept_[i] != 0) rows.push_back(i);
    }
    if (rows.empty() || real(piece.size()) < nearly * real(static_cast<Index>(rows.size())))
      return false;
    const Pose edge = fit_pose(sites_.subset(rows));
    const Pose other = fit_pose(piece);
    const double along = (other.axes * edge.axes.row(0).transpose()).cwiseAbs2().dot(other.values);
    return along > nearly * std::max(edge.values[0], other.values[0]) &&
           (other.mean - edge.mean).squaredNorm() < 3 * edge.values[0];
  }

  /// Whether a point lies as near to the line or plane of its trusted neighbours as they do
  /// themselves, give or take one step between points.
  bool lies_on_outline(Index i, const std::vector<std::uint8_t>& trusted) const {
    constexpr double deviations = 4;  // of the median absolute kind: 2.7 standard ones
    Scatter scatter;
    std::vector<Vec3> offsets;
    std::vector<double> steps;
    for (Index n = 0; n < graph_.k(); ++n) {
      const Index j = graph_.neighbour(i, n);
      if (j == i || trusted[graph_.point(j).row] == 0) continue;
      scatter.add(offsets.emplace_back(graph_.position(j) - graph_.position(i)));
      steps.push_back(step2(j));
    }
    if (static_cast<Index>(offsets.size()) <= sites_.dims) return false;
    const Spectrum3 local = spectrum_of(scatter.covariance(1));
    const double step = std::sqrt(selector_.median(steps));
    std::vector<double> distances(offsets.size());
    for (Index a = 1; a < sites_.dims; ++a) {
      for (std::size_t n = 0; n < offsets.size(); ++n)
        distances[n] = std::abs(local.axes.row(a).dot(offsets[n] - scatter.mean()));
      if (std::abs(local.axes.row(a).dot(scatter.mean())) >
          deviations * selector_.median(distances) + step)
        return false;
    }
    return true;
  }

  /// The squared distance to the nearest other point.
  double step2(Index i) const {
    double least = infinity;
    for (Index n = 0; n < graph_.k(); ++n) {
      const Index j = graph_.neighbour(i, n);
      if (j != i) least = std::min(least, distance2(i, j));
    }
    return least;
  }

  const Cloud& sites_;
  NeighbourGraph graph_;
  const std::vector<std::uint8_t>& kept_;
  Index across_;
  mutable Selector selector_;
};

/// Which of the eight directions of a pixel grid a step takes, or -1 if none.
int chain_code(const Vec3& step) {
  constexpr double tolerance = 1e-6;  // for contours that were scaled to other units
  const Eigen::Array2d ratios = step.head<2>() / step.cwiseAbs().maxCoeff();
  const Eigen::Array2d signs = (ratios > 0.5).cast<double>() - (ratios < -0.5).cast<double>();
  const bool on_grid = ((ratios - signs).abs() < tolerance).all();  // false for no step at all
  return on_grid ? static_cast<int>(4 + 3 * signs[0] + signs[1]) : -1;
}

/// A tracer may store only the corners of a contour, as OpenCV's CHAIN_APPROX_SIMPLE does, and then
/// their spacing shows nothing. Their order does: each step follows the grid and turns, and the
/// last leads back to the first. Such a run of rows is kept whole if any of it was.
void keep_chains(const Cloud& cloud, std::vector<std::uint8_t>& kept) {
  constexpr Index least_corners = 4;
  constexpr double farthest = 1e3;  // from a sentinel, every point lies along the grid
  const Array remoteness = cloud.remoteness();
  const auto code = [&](Index from, Index to) {
    const bool near = std::max(remoteness[from], remoteness[to]) < farthest;
    return near ? chain_code(cloud.point(to) - cloud.point(from)) : -1;
  };
  for (Index first = 0, end = 1; first < cloud.size(); first = end++) {
    bool encloses = false;
    for (int last = -1; end < cloud.size(); ++end) {
      const int next = code(end - 1, end);
      if (next < 0 || next == last) break;
      encloses = encloses || (last >= 0 && next != 8 - last);  // not just there and back
      last = next;
    }
    if (!encloses || end - first < least_corners || code(end - 1, first) < 0) continue;
    const auto run = kept.begin() + first;
    std::fill_n(run, end - first, *std::max_element(run, run + (end - first)));
  }
}

/// Keeps the points of the pieces that continue the kept ones.
void keep_pieces(const Cloud& cloud, std::vector<std::uint8_t>& kept) {
  const Rows drawn = sample_rows(cloud.size(), most_sites);
  Rows rows = distinct_points(cloud.subset(drawn));
  if (static_cast<Index>(rows.size()) < least_piece) return;
  std::vector<std::uint8_t> kept_sites;
  for (Index& row : rows) kept_sites.push_back(kept[row = drawn[row]]);
  const Cloud sites = cloud.subset(rows);
  const Tree tree(sites);
  const Array reach2 = Outline(sites, tree, kept_sites).restored();
  if (reach2.maxCoeff() < 0) return;
  for (Index i = 0; i < cloud.size(); ++i) {
    if (i % 16384 == 0) checkpoint();
    if (kept[i] != 0) continue;
    const Neighbour site = tree.closest(cloud.point(i).data());
    kept[i] = site.distance2 <= reach2[site.point->row] ? 1 : 0;
  }
}

}  // namespace

Rows complete_outline(const Cloud& cloud, const Rows& inliers) {
  if (static_cast<Index>(inliers.size()) == cloud.size()) return inliers;
  std::vector<std::uint8_t> kept(cloud.size());
  for (const Index i : inliers) kept[i] = 1;
  if (cloud.dims == 2) keep_chains(cloud, kept);
  keep_pieces(cloud, kept);
  Rows all;
  for (Index i = 0; i < cloud.size(); ++i) {
    if (kept[i] != 0) all.push_back(i);
  }
  return all;
}

}  // namespace eigenpca::detail::geometry
