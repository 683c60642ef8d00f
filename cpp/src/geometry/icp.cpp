#include "geometry/icp.hpp"

#include <Eigen/Geometry>

#include "base/parallel.hpp"
#include "geometry/scatter.hpp"
#include "kernels/algebra.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// The weights' final width in median errors. The wider is less easily trapped, and the narrower,
/// for the last stage, is less swayed by the points just past the edge of the target.
constexpr double searching_width = 5;
constexpr double finishing_width = 3;
/// How much of their width is left after each step.
constexpr double narrowing = 0.6;
/// A step ends the search if it is below this share of the median error, which noise would undo.
constexpr double settled = 0.05;
/// In radii of the source: the longest step, and how far `loosest` moves.
constexpr double longest_step = 0.5;
constexpr double probe_length = 0.25;

Index tasks_for(Index points) {
  constexpr Index points_per_task = 256;
  return (points + points_per_task - 1) / points_per_task;
}

/// The matrix of the cross product with v.
Mat3 cross_matrix(const Vec3& v) {
  Mat3 matrix;
  matrix << 0, -v.z(), v.y(), v.z(), 0, -v.x(), -v.y(), v.x(), 0;
  return matrix;
}

/// The harmonic mean of two metrics, as in Generalized-ICP (Segal, Haehnel and Thrun, 2009). Its
/// plane lies between theirs, so that a curved surface puts no error between true partners.
Mat3 between(const Mat3& a, const Mat3& b) {
  const Mat3 floor = 1e-3 * Mat3::Identity();  // the paper's epsilon
  return 2 * (a + floor) * (a + b + 2 * floor).inverse() * (b + floor);
}

}  // namespace

Icp::Icp(const Cloud& source, const Surface& target, double overlap, const Surface* own)
    : source_(source),
      target_(target),
      own_(own),
      kept_(static_cast<Index>(std::ceil(overlap * real(source.size())))) {
  Scatter scatter;
  for (Index i = 0; i < source.size(); ++i) scatter.add(source.point(i) - source.point(0));
  mean_ = source.point(0) + scatter.mean();
  covariance_ = scatter.covariance(scatter.weight());
  radius_ = std::sqrt(std::max(covariance_.trace(), 1e-200));
}

double Icp::distance(const Motion& a, const Motion& b) const {
  const Mat3 turn = a.rotation - b.rotation;
  return std::sqrt((a(mean_) - b(mean_)).squaredNorm() +
                   std::abs((turn * covariance_).cwiseProduct(turn).sum()));
}

Icp::Fit Icp::refine(const Motion& start, int steps, double width) const {
  Fit fit{start, Array(source_.size()), start};
  std::vector<Pair> pairs(source_.size());
  Selector selector;
  const double width_in_medians = own_ != nullptr ? finishing_width : searching_width;
  for (int step = 0;; ++step) {
    checkpoint();
    pair_up(fit.motion, pairs, fit.errors);
    const auto at_rank = [&](Index rank) {
      return selector.at_rank(fit.errors.data(), source_.size(), rank).value;
    };
    const double limit = at_rank(kept_ - 1);
    const double median = at_rank(kept_ / 2);
    const double narrowest =
        width_in_medians * std::max({median, 0.5 * target_.roughness(), epsilon * radius_});
    width = std::max(width, narrowest);
    bool done = step == steps;
    if (!done) {
      const Array weights =
          (fit.errors <= limit).select((1 + (fit.errors / width).square()).square().inverse(), 0);
      const Step next = solve(fit.motion, pairs, weights);
      const double length = next.best.norm();
      fit.motion = advance(fit.motion, next.best * std::min(1.0, longest_step * radius_ / length));
      fit.loosest = advance(fit.motion, next.loosest * (probe_length * radius_));
      done = length <= settled * median + 16 * epsilon * radius_ && width <= 1.5 * narrowest;
      // While the motion is on its way, the points that it has yet to bring in must still count.
      width = std::clamp(2 * width_in_medians * length, 0.5 * narrowing * width,
                         (length > median ? 0.9 : narrowing) * width);
    }
    if (done) {
      fit.errors = Array(fit.errors(rows_within(fit.errors, limit)));
      return fit;
    }
  }
}

// After a move that is short beside its distance, the old partner is nearly as close as any. It
// also holds the motion back a little, which the last stage cannot afford.
void Icp::find_partner(Pair& pair) const {
  const double short_move = own_ != nullptr ? 0.03 : 0.25;
  if (pair.partner != nullptr &&
      (pair.moved - pair.searched).squaredNorm() <=
          short_move * short_move * pair.partner->distance2(pair.moved.data()))
    return;
  pair.searched = pair.moved;
  pair.partner = target_.tree().closest(pair.moved.data(), pair.partner).point;
}

void Icp::pair_up(const Motion& motion, std::vector<Pair>& pairs, Array& errors) const {
  const Index n = source_.size();
  const Index parts = tasks_for(n);
  parallel_for(parts, threads_for(3e-7 * real(n)), [&](Index part) {
    const Range range = part_of(n, parts, part);
    for (Index i = range.begin; i < range.end(); ++i) {
      Pair& pair = pairs[i];
      pair.moved = motion(source_.point(i));
      find_partner(pair);
      pair.offset = pair.moved - Vec3(pair.partner->at);
      pair.metric = target_.patch(pair.partner->row).metric_for(pair.offset);
      errors[i] = std::sqrt(std::abs(pair.offset.dot(pair.metric * pair.offset)));
      if (own_ != nullptr)
        pair.metric = between(
            pair.metric, motion.rotation * own_->patch(i).metric * motion.rotation.transpose());
    }
  });
}

// The twist is a turn about the source's mean, times its radius, and a shift.
Icp::NormalEquations Icp::linearize(const Vec3& centre, const std::vector<Pair>& pairs,
                                    const Array& weights, Range range) const {
  Eigen::Matrix<double, 6, 6> hessian = Eigen::Matrix<double, 6, 6>::Zero();
  Twist gradient = Twist::Zero();
  for (Index i = range.begin; i < range.end(); ++i) {
    const Mat3 lever = cross_matrix((pairs[i].moved - centre) / radius_);
    const Mat3 metric = weights[i] * pairs[i].metric;
    const Mat3 coupling = metric * lever;
    const Vec3 force = metric * pairs[i].offset;
    hessian.topLeftCorner<3, 3>() -= lever * coupling;
    hessian.bottomLeftCorner<3, 3>() -= coupling;
    hessian.bottomRightCorner<3, 3>() += metric;
    gradient.head<3>() += lever * force;
    gradient.tail<3>() += force;
  }
  return {hessian, gradient};
}

// A Gauss-Newton step. Its sums are cut the same way for any number of threads.
Icp::Step Icp::solve(const Motion& motion, const std::vector<Pair>& pairs,
                     const Array& weights) const {
  const Index n = weights.size();
  const Index parts = tasks_for(n);
  std::vector<NormalEquations> sums(parts);
  parallel_for(parts, threads_for(5e-8 * real(n)), [&](Index part) {
    sums[part] = linearize(motion(mean_), pairs, weights, part_of(n, parts, part));
  });
  auto [hessian, gradient] = sums[0];
  for (Index part = 1; part < parts; ++part) {
    hessian += sums[part].hessian;
    gradient += sums[part].gradient;
  }
  // A plane leaves the turn about z and the shifts along x and y, which are consecutive.
  const Index first = source_.dims == 2 ? 2 : 0;
  const Index count = source_.dims == 2 ? 3 : 6;
  Matrix vectors = hessian.block(first, first, count, count);
  Twist values;
  Step step{Twist::Zero(), Twist::Zero()};
  if (!kernels().eigh(mat(vectors), values.data())) return step;
  step.loosest.segment(first, count) = vectors.col(0);
  const double damping = 1e-9 * values[count - 1] + 1e-300;  // what nothing holds stays as it is
  for (Index a = 0; a < count; ++a) {
    const double pull = vectors.col(a).dot(gradient.segment(first, count));
    step.best.segment(first, count) -= vectors.col(a) * (pull / (std::abs(values[a]) + damping));
  }
  return step;
}

// The exponential of the twist: a screw motion, so that a long probe stays on a cylinder.
Motion Icp::advance(const Motion& motion, const Twist& twist) const {
  const double angle = twist.head<3>().norm() / radius_;
  Vec3 shift = twist.tail<3>();
  Mat3 turn = Mat3::Identity();
  if (angle > 0) {
    const Mat3 axis = cross_matrix(twist.head<3>().stableNormalized());
    const Mat3 axis2 = axis * axis;
    const double versine = 2 * std::pow(std::sin(angle / 2), 2);
    turn += std::sin(angle) * axis + versine * axis2;
    shift += (versine / angle * axis + (1 - std::sin(angle) / angle) * axis2) * twist.tail<3>();
  }
  const Vec3 centre = motion(mean_);
  return {turn * motion.rotation, turn * (motion.shift - centre) + centre + shift};
}

}  // namespace eigenpca::detail::geometry
