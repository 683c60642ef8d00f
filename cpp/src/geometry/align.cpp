// The rigid motion between two clouds' principal frames.
#include <Eigen/Geometry>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "eigenpca/geometry_plain.hpp"
#include "geometry/scatter.hpp"
#include "geometry/tree.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// The axes of a centred cloud, as a rotation.
Pose proper_pose(const Cloud& cloud) {
  Pose pose = fit_pose(cloud);
  pose.axes.row(0) = positive(pose.axes.row(0));
  if (cloud.dims == 2) pose.axes.row(1) << -pose.axes(0, 1), pose.axes(0, 0), 0;
  pose.axes.row(2) = pose.axes.row(0).cross(pose.axes.row(1));
  return pose;
}

/// Whether two axes have so nearly the same variance that the frame could turn between them.
bool has_tie(const Pose& pose, Index dims) {
  const auto tied = [&](Index a) { return pose.values[a + 1] >= 0.95 * pose.values[a]; };
  return tied(0) || (dims == 3 && tied(1));
}

/// The root mean square of the distances whose squares are square(0) ... square(count - 1).
double rms(Index count, FunctionRef<double(Index)> square) {
  constexpr Index step = 256;
  Array sums = Array::Zero((count + step - 1) / step);
  parallel_for(sums.size(), threads_for(3e-7 * real(count)), [&](Index task) {
    checkpoint(real(task) / real(sums.size()));
    double sum = 0;
    for (Index i = task * step; i < std::min(count, (task + 1) * step); ++i) sum += square(i);
    sums[task] = sum;
  });
  return std::sqrt(sums.sum() / real(count));
}

/// Distances are in the target's units.
class Aligner {
 public:
  Aligner(const Cloud& source, const Cloud& target)
      : source_(source),
        target_(target),
        from_(proper_pose(source)),
        to_(proper_pose(target)),
        tree_(target) {}

  plain::Alignment run() const {
    constexpr Index sample_size = 512;
    const Index d = source_.dims;
    // The half turns that map a frame onto itself. Only the first two stay in the plane.
    const Vec3 signs[] = {{1, 1, 1}, {-1, -1, 1}, {1, -1, -1}, {-1, 1, -1}};
    const Cloud sample = source_.subset(sample_rows(source_.size(), sample_size));
    Mat3 rotation = Mat3::Identity();
    double best = infinity;
    double second = infinity;
    for (Index c = 0; c < (d == 2 ? 2 : 4); ++c) {
      const Mat3 candidate = to_.axes.transpose() * signs[c].asDiagonal() * from_.axes;
      const double error = error_of(candidate, sample);
      second = std::min(second, std::max(best, error));
      if (error < best || c == 0) rotation = candidate;
      best = std::min(best, error);
    }
    // Errors below the spacing of the points tell how they were sampled, not what shape they have.
    const Rows probes = sample_rows(target_.size(), sample_size);
    const double spacing = rms(static_cast<Index>(probes.size()), [&](Index i) {
      return tree_.spacing2(target_.point(probes[i]).data());
    });

    plain::Alignment out{{d + 1, d + 1, std::vector<double>((d + 1) * (d + 1))}};
    out.ambiguous =
        has_tie(from_, d) || has_tie(to_, d) || second <= 1.25 * std::max(best, spacing);
    out.rmse = (sample.size() < source_.size() ? error_of(rotation, source_) : best) / target_.unit;
    const Vec3 shift = target_.restore(to_.mean) - rotation * source_.restore(from_.mean);
    for (Index i = 0; i < d; ++i) {
      for (Index j = 0; j < d; ++j) out.transform.values[i * (d + 1) + j] = rotation(i, j);
      out.transform.values[i * (d + 1) + d] = shift[i];
    }
    out.transform.values.back() = 1;
    return out;
  }

 private:
  double error_of(const Mat3& rotation, const Cloud& points) const {
    const Mat3 scaled = rotation * (target_.unit / source_.unit);
    return rms(points.size(), [&](Index i) {
      const Vec3 moved = scaled * (points.point(i) - from_.mean) + to_.mean;
      return tree_.gap2(moved.data());
    });
  }

  const Cloud& source_;
  const Cloud& target_;
  Pose from_;
  Pose to_;
  Tree tree_;
};

}  // namespace
}  // namespace eigenpca::detail::geometry

eigenpca::plain::Alignment eigenpca::plain::align(const DenseView& source, const DenseView& target,
                                                  const RunOptions& options) {
  using namespace detail;
  using namespace detail::geometry;
  const Call call(options.n_jobs, &options.progress);
  Cloud from = read_cloud(source, "source", 2);
  Cloud to = read_cloud(target, "target", 2);
  if (from.dims != to.dims) {
    refuse("source is ", from.dims, "-D but target is ", to.dims,
           "-D. Give both the same number of columns.");
  }
  from.centre();
  to.centre();
  return Aligner(from, to).run();
}
