#include "geometry/surface.hpp"

#include <numeric>

#include "geometry/neighbours.hpp"
#include "geometry/scatter.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail::geometry {
namespace {

constexpr Index patch_points = 12;
/// Enough neighbours for their shape to tell a solid, and its skin, from chance.
constexpr Index ball_points = 32;

/// Moves bit i of a 21-bit number to place 3 i, by halving the groups of bits five times.
std::uint64_t spread_bits(std::uint64_t bits) {
  bits = (bits | bits << 32U) & 0x001f00000000ffffU;
  bits = (bits | bits << 16U) & 0x001f0000ff0000ffU;
  bits = (bits | bits << 8U) & 0x100f00f00f00f00fU;
  bits = (bits | bits << 4U) & 0x10c30c30c30c30c3U;
  return (bits | bits << 2U) & 0x1249249249249249U;
}

/// Each point's place along the Z-order curve, and its row, ascending.
std::vector<std::pair<std::uint64_t, Index>> z_order(const Cloud& cloud, Index count) {
  const Vec3 low = cloud.x.topRows(count).colwise().minCoeff();
  const Vec3 high = cloud.x.topRows(count).colwise().maxCoeff();
  const double scale = (0x1p21 - 1) / std::max((high - low).maxCoeff(), 1e-300);
  std::vector<std::pair<std::uint64_t, Index>> order(count);
  for (Index i = 0; i < count; ++i) {
    const Vec3 cell = (cloud.point(i) - low) * scale;
    const auto bits = [&](Index j) { return spread_bits(static_cast<std::uint64_t>(cell[j])); };
    order[i] = {bits(0) | bits(1) << 1U | bits(2) << 2U, i};
  }
  std::sort(order.begin(), order.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  return order;
}

/// Fits the patches, and finds each point's nearest other point.
class PatchFitter final : public NeighbourhoodSink {
 public:
  PatchFitter(Index dims, std::vector<Surface::Patch>& patches, Rows& nearest)
      : dims_(dims), patches_(patches), nearest_(nearest) {}

  void take(const Neighbourhood& near) override {
    const Point query = *near.query;
    Scatter scatter;
    Neighbour next{infinity, near.query};
    double most = 0;
    for (Index i = 0; i < near.size; ++i) {
      const Point* point = near.candidates[near.found[i]];
      scatter.add(point->at[0] - query.at[0], point->at[1] - query.at[1],
                  point->at[2] - query.at[2]);
      const double length2 = point->distance2(query.at);
      most = std::max(most, length2);
      if (length2 > 0 && length2 < next.distance2) next = {length2, point};
    }
    nearest_[query.row] = next.point->row;
    patches_[query.row].radius = std::sqrt(most);
    rows_[count_] = query.row;
    spectra_.set(count_, scatter.covariance(1));
    if (++count_ == Spectra::capacity) flush();
  }

  void flush() {
    spectra_.solve(count_);
    for (Index i = 0; i < count_; ++i) {
      const Spectrum3 local = spectra_[i];
      // An axis counts by how nearly it is the thinnest. The floor makes both of a line's count.
      const Vec3 values = local.values.array() + (1e-6 * local.values[0] + 1e-300);
      const Vec3 weights = (values[dims_ - 1] / values.array()).min(1).square();
      patches_[rows_[i]].metric = local.axes.transpose() * weights.asDiagonal() * local.axes;
    }
    count_ = 0;
  }

 private:
  Index dims_;
  std::vector<Surface::Patch>& patches_;
  Rows& nearest_;
  Spectra spectra_;
  Index rows_[Spectra::capacity];
  Index count_ = 0;
};

/// Of a neighbourhood's points, about its query.
Scatter scatter_around(const Neighbourhood& near) {
  const Vec3 query(near.query->at);
  Scatter scatter;
  for (Index i = 0; i < near.size; ++i)
    scatter.add(Vec3(near.candidates[near.found[i]]->at) - query);
  return scatter;
}

/// Whether most neighbourhoods are round. Their least variance is then about half of their largest.
bool has_round_neighbourhoods(const Cloud& shuffled) {
  constexpr Index probes = 48;
  const double least_ratio = shuffled.dims == 2 ? 0.45 : 0.3;
  const Tree tree(shuffled);
  std::vector<Neighbour> found;
  Index round = 0;
  for (Index i = 0; i < probes; ++i) {
    const Vec3 query = shuffled.point(i);
    tree.nearest(query.data(), ball_points, found);
    Scatter scatter;
    for (const Neighbour& near : found) scatter.add(Vec3(near.point->at) - query);
    const Vec3 values = spectrum_of(scatter.covariance(1)).values;
    round += static_cast<Index>(values[shuffled.dims - 1] > least_ratio * values[0]);
  }
  return 2 * round > probes;
}

}  // namespace

// From near, a noisy surface is solid too, and from afar a crumpled one.
bool is_solid(const Cloud& shuffled) {
  constexpr Index fewest = 1000;
  if (shuffled.size() < fewest) return false;
  Rows first(fewest);
  std::iota(first.begin(), first.end(), 0);
  return has_round_neighbourhoods(shuffled.subset(first)) && has_round_neighbourhoods(shuffled);
}

Cloud skin_of(const Cloud& solid) {
  // The squared offset of the neighbours' mean over their mean squared distance. It is 0.36 at a
  // straight edge and 0.23 at a flat face, and inside it is 1 / ball_points on average.
  const double least_offset = solid.dims == 2 ? 0.17 : 0.13;
  const Tree tree(solid);
  Array inside(solid.size());
  const auto judge = [&](const Neighbourhood& near) {
    const Scatter scatter = scatter_around(near);
    const double depth =
        least_offset * scatter.products().trace() / scatter.weight() - scatter.mean().squaredNorm();
    for (Index i = 0; i < near.copies; ++i) inside[near.query[i].row] = depth;
  };
  for_neighbourhoods(tree, tree, {ball_points}, [&](Search search) {
    SinkOf sink(judge);
    search(sink);
  });
  return solid.subset(rows_within(inside, 0));
}

// One point from each cell of the finest grid that gives few enough. Drawing only a few times
// `count` bounds the share of stray points, which each have a cell to themselves.
Cloud even_sample(const Cloud& shuffled, Index count) {
  constexpr Index oversampling = 3;
  const auto order = z_order(shuffled, std::min(shuffled.size(), oversampling * count));
  const auto starts_cell = [&](std::size_t i, unsigned level) {
    return i == 0 || (order[i].first ^ order[i - 1].first) >> level != 0;
  };
  unsigned level = 0;
  for (unsigned coarse = 63; level < coarse;) {
    const unsigned middle = (level + coarse) / 2;
    Index cells = 0;
    for (std::size_t i = 0; i < order.size(); ++i)
      cells += static_cast<Index>(starts_cell(i, middle));
    if (cells > count) {
      level = middle + 1;
    } else {
      coarse = middle;
    }
  }
  // The first row is a random point of its cell, and so has no bias towards one corner.
  Rows rows;
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (starts_cell(i, level)) rows.push_back(order[i].second);
    rows.back() = std::min(rows.back(), order[i].second);
  }
  return shuffled.subset(rows);
}

Mat3 Surface::Patch::metric_for(const Vec3& offset) const {
  const double length2 = offset.squaredNorm();
  if (length2 <= radius * radius) return metric;
  const double past = 1 - radius / std::sqrt(length2);
  return metric + past * past * (Mat3::Identity() - metric);
}

Surface::Surface(const Cloud& points)
    : tree_(points), patches_(points.size()), misfits_(points.size()) {
  Rows nearest(points.size());
  for_neighbourhoods(tree_, tree_, {std::min(patch_points, points.size())}, [&](Search search) {
    PatchFitter fitter(points.dims, patches_, nearest);
    search(fitter);
    fitter.flush();
  });
  // Stray points must neither pass for roughness nor claim the space around them.
  Selector selector;
  Array radii(points.size());
  for (Index i = 0; i < radii.size(); ++i) radii[i] = patches_[i].radius;
  const double widest = 2 * selector.median(radii);
  for (Patch& patch : patches_) patch.radius = std::min(patch.radius, widest);
  for (Index i = 0; i < points.size(); ++i) {
    const Vec3 offset = points.point(i) - points.point(nearest[i]);
    misfits_[i] = std::sqrt(std::abs(offset.dot(patches_[nearest[i]].metric_for(offset) * offset)));
  }
  constexpr double ordinary = 0.9;
  const double limit = selector.quantile(misfits_.data(), misfits_.size(), ordinary);
  roughness_ = std::sqrt(misfits_.min(limit).square().mean());
}

}  // namespace eigenpca::detail::geometry
