// align, and the motion between two clouds' principal frames.
#include "geometry/align.hpp"

#include <Eigen/Geometry>
#include <optional>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "eigenpca/geometry_plain.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// The root mean square distance from the closest `overlap` share of the moved points to the tree.
double rmse_of(const Motion& motion, const Cloud& points, const Tree& tree, double overlap) {
  constexpr Index step = 512;
  const Index n = points.size();
  Array squares(n);
  parallel_for((n + step - 1) / step, threads_for(3e-7 * real(n)), [&](Index task) {
    checkpoint(real(task * step) / real(n));
    Neighbour last{0, nullptr};
    for (Index i = task * step; i < std::min(n, (task + 1) * step); ++i) {
      last = tree.closest(motion(points.point(i)).data(), last.point);
      squares[i] = last.distance2;
    }
  });
  const auto kept = static_cast<Index>(std::ceil(overlap * real(n)));
  if (kept == n) return std::sqrt(squares.mean());
  const double limit = Selector().at_rank(squares.data(), n, kept - 1).value;
  const double ties = real(kept - (squares < limit).count());
  return std::sqrt(((squares < limit).select(squares, 0).sum() + ties * limit) / real(kept));
}

Placement place_by_frames(const Cloud& source, const Cloud& target, const Tree& tree,
                          double overlap) {
  constexpr Index sample_size = 512;
  constexpr double clear_lead = 1.25;
  const Pose from = frame_of(source);
  const Pose to = frame_of(target);
  const Cloud sample = source.subset(sample_rows(source.size(), sample_size));
  Placement placement;
  double best = infinity;
  double second = infinity;
  for (const Motion& motion : frame_motions(from, to, source.dims)) {
    const double error = rmse_of(motion, sample, tree, overlap);
    second = std::min(second, std::max(best, error));
    if (error < best) std::tie(best, placement.motion) = std::pair(error, motion);
  }
  // Errors below the spacing of the points tell how they were sampled, not what shape they have.
  const Rows probes = sample_rows(target.size(), sample_size);
  double spacing2 = 0;
  for (const Index i : probes) spacing2 += tree.spacing2(target.point(i).data());
  const double spacing = std::sqrt(spacing2 / real(static_cast<Index>(probes.size())));
  placement.ambiguous = second <= clear_lead * std::max(best, spacing);
  for (Index a = 0; a + 1 < source.dims; ++a) {
    placement.ambiguous = placement.ambiguous || are_tied(from, a) || are_tied(to, a);
  }
  return placement;
}

/// The points to measure the error on. Measuring all of a large source would take longer than ICP.
Cloud points_to_measure(Cloud source, bool refined) {
  constexpr Index most = 32768;
  constexpr Index sample_size = 8192;
  if (!refined || source.size() <= most) return source;
  Random random;
  Rows rows(sample_size);
  for (Index i = 0; i < sample_size; ++i) {
    const Range stratum = part_of(source.size(), sample_size, i);
    rows[i] = stratum.begin + random.below(stratum.size);
  }
  return source.subset(rows);
}

/// Centres both clouds, and gives them the unit of the larger.
void bring_together(Cloud& source, Cloud& target) {
  constexpr Index probes = 1001;  // so that the origin is no sentinel
  check_range(source, "source");
  check_range(target, "target");
  source.centre(probes);
  target.centre(probes);
  const double unit = std::min(source.unit, target.unit);
  for (Cloud* cloud : {&source, &target}) {
    if (cloud->unit != unit) cloud->x *= unit / cloud->unit;
    cloud->unit = unit;
  }
}

struct Prepared {
  std::unique_ptr<Tree> tree;  ///< Of the whole target.
  std::optional<IcpSamples> samples;
};

/// Sampling runs on one thread, so the tree is built beside it unless that would take longer than
/// building it with all the threads.
Prepared prepare(const Cloud& source, const Cloud& target, bool refine) {
  constexpr Index most_beside = 150000;
  const bool beside = refine && target.size() <= most_beside;
  Prepared ready;
  parallel_for(2, beside ? threads_for(1e-7 * real(target.size())) : 1, [&](Index task) {
    if (task == 0 && refine) ready.samples = sample_for_icp(source, target);
    if (task == 1) ready.tree = std::make_unique<Tree>(target);
  });
  return ready;
}

plain::Alignment align_clouds(Cloud source, Cloud target, const AlignOptions& options) {
  const Index d = source.dims;
  bring_together(source, target);
  const auto [tree, samples] = prepare(source, target, options.refine);
  const auto [motion, ambiguous] =
      samples ? place_by_icp(source, target, *tree, *samples, options.overlap)
              : place_by_frames(source, target, *tree, options.overlap);
  const Vec3 shift = target.restore(motion.shift) - motion.rotation * source.restore(Vec3::Zero());
  const double rmse =
      rmse_of(motion, points_to_measure(std::move(source), options.refine), *tree, options.overlap);
  plain::Alignment out{
      {d + 1, d + 1, std::vector<double>((d + 1) * (d + 1))}, rmse / target.unit, ambiguous};
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j < d; ++j) out.transform.values[i * (d + 1) + j] = motion.rotation(i, j);
    out.transform.values[i * (d + 1) + d] = shift[i];
  }
  out.transform.values.back() = 1;
  return out;
}

}  // namespace

Pose frame_of(const Cloud& cloud) {
  Pose pose = fit_pose(cloud);
  pose.axes.row(0) = positive(pose.axes.row(0));
  if (cloud.dims == 2) pose.axes.row(1) << -pose.axes(0, 1), pose.axes(0, 0), 0;
  pose.axes.row(2) = pose.axes.row(0).cross(pose.axes.row(1));
  return pose;
}

std::vector<Motion> frame_motions(const Pose& from, const Pose& to, Index dims) {
  // The half turns that map a frame onto itself. Only the first two stay in the plane.
  const Vec3 signs[] = {{1, 1, 1}, {-1, -1, 1}, {1, -1, -1}, {-1, 1, -1}};
  std::vector<Motion> motions;
  for (Index c = 0; c < (dims == 2 ? 2 : 4); ++c) {
    const Mat3 rotation = to.axes.transpose() * signs[c].asDiagonal() * from.axes;
    motions.push_back({rotation, to.mean - rotation * from.mean});
  }
  return motions;
}

}  // namespace eigenpca::detail::geometry

eigenpca::plain::Alignment eigenpca::plain::align(const DenseView& source, const DenseView& target,
                                                  const AlignOptions& options) {
  using namespace detail;
  using namespace detail::geometry;
  const Call call(options.n_jobs, &options.progress);
  if (!(options.overlap > 0 && options.overlap <= 1)) {
    refuse("overlap is ", options.overlap, ", but it must be a share above 0 and at most 1.");
  }
  Cloud from = read_cloud(source, "source", 2);
  Cloud to = read_cloud(target, "target", 2);
  if (from.dims != to.dims) {
    refuse("source is ", from.dims, "-D but target is ", to.dims,
           "-D. Give both the same number of columns.");
  }
  return align_clouds(std::move(from), std::move(to), options);
}
