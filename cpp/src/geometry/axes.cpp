// One object's axes, angle, spans and box.
#include "geometry/axes.hpp"

#include <Eigen/Geometry>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "geometry/box.hpp"
#include "geometry/robust.hpp"
#include "geometry/scatter.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail::geometry {
namespace {

constexpr double degrees = 180 / pi;

/// Makes the weights add up to the size of the sample. Whole counts do already. Fractions that add
/// up to less than Kish's effective size are scaled to that, so that their unit does not matter.
void scale_to_counts(Array& weights) {
  constexpr double largest_count = 0x1p53;
  const double unit = unit_for(weights.maxCoeff());
  weights *= unit;
  const double sum = weights.sum();
  weights *= std::min(std::max(1 / unit, sum / weights.square().sum()), largest_count);
}

/// The sum of one value for each point, each as many times as it counts.
template <class Values>
double weighted_sum(const Cloud& cloud, const Values& values) {
  return cloud.is_weighted() ? (values * cloud.weights).sum() : values.sum();
}

/// Where variances tie, they say little about the axes, and a square's could lie at any angle.
/// Those are turned to give the smallest box. A standardised first axis is left as it is.
void untie_axes(const Cloud& cloud, bool standardize, Pose& pose) {
  const bool first = !standardize && pose.values[1] > 0 && are_tied(pose, 0);
  const bool last = pose.values[2] > 0 && are_tied(pose, 1);
  if (!first && !last) return;
  const Matrix along = project(cloud.x, pose);
  Mat3 turn = first && last ? least_box(along, pose.values.cwiseSqrt())
                            : least_box_about(along, first ? 2 : 0);
  // Each place goes to the axis that lies nearest to the one that had it.
  for (Index a = first ? 0 : 1; a < (last ? 2 : 1); ++a) {
    for (Index b = a + 1; b < 3; ++b) {
      if (std::abs(turn(b, a)) > std::abs(turn(a, a))) turn.row(a).swap(turn.row(b));
    }
  }
  pose.axes = turn * pose.axes;
}

/// Points the axes along their third moments. Returns the one that is left to follow the others.
Index follow_skew(const Cloud& cloud, Pose& pose) {
  const Matrix along = project(cloud.x, pose);
  Index follower = -1;
  for (Index a = 0; a < cloud.dims; ++a) {
    const double third = weighted_sum(cloud, along.col(a).array().cube()) / cloud.total_weight();
    const double noise = 100 * pose.values[a] * rounding_along(cloud, pose, pose.axes.row(a));
    if (pose.values[a] == 0 || std::abs(third) <= noise) {
      follower = a;
    } else if (third < 0) {
      pose.axes.row(a) *= -1;
    }
  }
  return follower >= 0 ? follower : cloud.dims - 1;
}

void orient_axes(const Cloud& cloud, const Orient& orient, Pose& pose) {
  for (Index a = 0; a < 3; ++a) pose.axes.row(a) = positive(pose.axes.row(a));
  Index follower = cloud.dims - 1;
  if (orient.rule == Orient::skew) {
    follower = follow_skew(cloud, pose);
  } else if (orient.rule == Orient::along) {
    const Vec3 reference = read_vector(orient.reference, cloud.dims, "orient");
    if (pose.axes.row(0).dot(reference) < 0) pose.axes.row(0) *= -1;
  }
  if (pose.axes.row(0).cross(pose.axes.row(1)).dot(pose.axes.row(2)) < 0) {
    pose.axes.row(follower) *= -1;
  }
}

/// The delta method on the points' own fourth moments, so outlines and bars need not be normal.
double angle_error(const Cloud& cloud, const Matrix& along, const Pose& pose) {
  const double n = cloud.total_weight();
  double variance = 0;
  for (Index a = 1; a < cloud.dims; ++a) {
    const double gap = (pose.values[0] - pose.values[a]) * (n - 1);
    if (!(gap > 0)) return 90;
    variance +=
        weighted_sum(cloud, (along.col(0).array() * along.col(a).array() * (1 / gap)).square());
  }
  return std::min(std::sqrt(variance * n / std::max(n - 2, 1.0)) * degrees, 90.0);
}

void fill_direction(const Cloud& cloud, const Pose& pose, plain::PrincipalAxes& out) {
  const Index d = cloud.dims;
  const Vec3 mean = cloud.restore(pose.mean);
  const Vec3 values = pose.values / cloud.unit / cloud.unit;
  out.mean.assign(mean.data(), mean.data() + d);
  out.eigenvalues.assign(values.data(), values.data() + d);
  out.axes = plain_axes(pose.axes, d);
  out.direction.assign(out.axes.values.begin(), out.axes.values.begin() + d);
  out.eigenvalue = values[0];

  const double ratio = pose.values[1] > 0   ? pose.values[0] / pose.values[1]
                       : pose.values[0] > 0 ? infinity
                                            : 1;
  out.eigenvalue_ratio = ratio;
  out.axis_ratio = 1 / std::sqrt(ratio);
  out.reliability = ratio > 3      ? Reliability::reliable
                    : ratio >= 1.5 ? Reliability::usable
                                   : Reliability::undefined;
  const double angle = std::atan2(out.direction[1], out.direction[0]) * degrees;
  const double folded = angle < 0 ? angle + 180 : angle;
  out.angle = out.reliability == Reliability::undefined ? not_a_number : folded < 180 ? folded : 0;
}

/// From the 1st to the 99th percentile, as if each value were repeated by its weight.
double percentile_span(const double* values, Index n, const Array& weights) {
  constexpr double tail = 0.01;
  if (weights.size() == 0) {
    Selector selector;
    return selector.quantile(values, n, 1 - tail) - selector.quantile(values, n, tail);
  }
  std::vector<std::pair<double, double>> sorted(n);
  for (Index i = 0; i < n; ++i) sorted[i] = {values[i], weights[i]};
  std::sort(sorted.begin(), sorted.end());
  // Interpolating between ranks is averaging over a window that is one count wide.
  const auto quantile = [&](double share) {
    double start = -share * (weights.sum() - 1);
    double sum = 0;
    for (const auto& [value, weight] : sorted) {
      sum += value * (std::clamp(start + weight, 0.0, 1.0) - std::clamp(start, 0.0, 1.0));
      start += weight;
    }
    return sum;
  };
  return quantile(1 - tail) - quantile(tail);
}

void fill_spans(const Cloud& cloud, const Pose& pose, const Matrix& along,
                plain::PrincipalAxes& out) {
  const Vec3 low = along.colwise().minCoeff();
  const Vec3 high = along.colwise().maxCoeff();
  for (Index a = 0; a < cloud.dims; ++a) out.extents.push_back((high[a] - low[a]) / cloud.unit);
  out.box = corners_of(cloud, pose, low, high);
  out.span_minmax = out.extents[0];
  out.span_3sigma = 6 * std::sqrt(pose.values[0]) / cloud.unit;
  out.span_percentile = percentile_span(along.data(), along.rows(), cloud.weights) / cloud.unit;
  out.angle_error = angle_error(cloud, along, pose);
}

/// Moves the value of each point to the caller's row, and puts NaN in the rows that were skipped.
void spread_out(const Cloud& cloud, std::vector<double>& values) {
  if (cloud.rows.empty()) return;
  std::vector<double> all(cloud.total, not_a_number);
  for (Index i = 0; i < cloud.size(); ++i) all[cloud.rows[i]] = values[i];
  values = std::move(all);
}

/// The cloud's points lie along the axes.
void fill_points(const Cloud& cloud, bool has_outliers, plain::PrincipalAxes& out) {
  const Matrix& along = cloud.x;
  const Index n = along.rows();
  out.projections.resize(n);
  out.residuals.resize(n);
  const double back = 1 / cloud.unit;
  Array::Map(out.projections.data(), n) = along.col(0).array() * back;
  auto residuals = Array::Map(out.residuals.data(), n);
  if (cloud.dims == 2) {
    residuals = along.col(1).array().abs() * back;
  } else {
    residuals = (along.col(1).array().square() + along.col(2).array().square()).sqrt() * back;
    // Beside outliers, no one unit keeps every square in range.
    for (Index i = 0; i < n && has_outliers; ++i) {
      const bool squares_fit = residuals[i] > 1e-150 * back && residuals[i] < infinity;
      if (!squares_fit) residuals[i] = std::hypot(along(i, 1), along(i, 2)) * back;
    }
  }
  spread_out(cloud, out.projections);
  spread_out(cloud, out.residuals);
}

/// Fills the fields of the object, and leaves the cloud's points along the axes that it returns.
Pose measure(Cloud& cloud, const AxesOptions& options, plain::PrincipalAxes& out) {
  cloud.centre();
  if (cloud.is_weighted()) scale_to_counts(cloud.weights);
  Pose pose = fit_pose(cloud, options.standardize);
  untie_axes(cloud, options.standardize, pose);
  orient_axes(cloud, options.orient, pose);
  cloud.x = project(std::move(cloud.x), pose);
  for (Index a = 0; a < 3; ++a) {
    if (pose.values[a] == 0) cloud.x.col(a).setZero();
  }
  fill_direction(cloud, pose, out);
  fill_spans(cloud, pose, cloud.x, out);
  return pose;
}

/// The points that have weight and are no outliers.
Rows points_to_use(const Cloud& cloud, const AxesOptions& options) {
  if (!cloud.is_weighted()) return find_inliers(cloud, options.robust, options.max_outliers);
  Rows counted = rows_within((cloud.weights == 0).cast<double>(), 0);
  if (options.robust == Robust::none) return counted;
  Rows used = find_inliers(cloud.subset(counted), options.robust, options.max_outliers);
  for (Index& point : used) point = counted[point];
  return used;
}

}  // namespace

void check_options(const AxesOptions& options, Index dims) {
  if (!(options.max_outliers >= 0 && options.max_outliers <= 0.5)) {
    refuse("max_outliers is ", options.max_outliers, ", but it must be a share from 0 to 0.5.");
  }
  if (options.orient.rule == Orient::consistent) {
    refuse("orient is consistent, which is for normals. Give skew or a vector.");
  }
  if (options.orient.rule == Orient::along)
    read_direction(options.orient.reference, dims, "orient");
}

plain::PrincipalAxes describe(Cloud cloud, const AxesOptions& options) {
  plain::PrincipalAxes out;
  const bool selects = options.robust != Robust::none || cloud.is_weighted();
  const Rows inliers = selects ? points_to_use(cloud, options) : Rows();
  const bool uses_all = !selects || static_cast<Index>(inliers.size()) == cloud.size();
  if (uses_all) {
    measure(cloud, options, out);
    out.inliers.assign(cloud.total, cloud.rows.empty() ? 1 : 0);
    for (const Index row : cloud.rows) out.inliers[row] = 1;
  } else {
    // The inliers choose their own origin and unit, which a far outlier would spoil.
    Cloud used = cloud.subset(inliers);
    Pose pose = measure(used, options, out);
    out.inliers = mask_of(cloud, inliers);
    cloud.unit = 0.25;  // no difference of quarters overflows, nor its projection
    for (Index j = 0; j < 3; ++j)
      cloud.x.col(j).array() = cloud.x.col(j).array() * cloud.unit - used.origin[j] * cloud.unit;
    pose.mean *= cloud.unit / used.unit;
    cloud.x = project(std::move(cloud.x), pose);
  }
  fill_points(cloud, !uses_all, out);
  return out;
}

}  // namespace eigenpca::detail::geometry

namespace eigenpca {

const char* name_of(Reliability reliability) {
  constexpr const char* names[] = {"undefined", "usable", "reliable"};
  return names[static_cast<int>(reliability)];
}

plain::PrincipalAxes plain::principal_axes(const DenseView& points, const AxesOptions& options) {
  const detail::Call call(options.n_jobs, &options.progress);
  detail::geometry::Cloud cloud = detail::geometry::read_cloud(points, "points", 2);
  detail::geometry::check_options(options, cloud.dims);
  detail::geometry::read_weights(options.weights, cloud);
  if (cloud.total_weight() == 0)
    detail::refuse("weights is 0 for every point. Give some of them a weight.");
  return detail::geometry::describe(std::move(cloud), options);
}

plain::Matrix plain::ellipse(Index dims, const double* mean, const double* axes,
                             const double* eigenvalues, double n_sigma, Index count) {
  if (!(n_sigma > 0 && std::isfinite(n_sigma))) {
    detail::refuse("n_sigma is ", n_sigma, ", but it must be positive and finite.");
  }
  if (count < 4 || count > 100'000'000) {
    detail::refuse("count is ", count, ", but an outline has from 4 to 100000000 points.");
  }
  Matrix outline{count, dims, std::vector<double>(count * dims)};
  for (Index i = 0; i < count; ++i) {
    const double turn =
        2 * detail::geometry::pi * detail::real(i % (count - 1)) / detail::real(count - 1);
    const double first = n_sigma * std::sqrt(eigenvalues[0]) * std::cos(turn);
    const double second = n_sigma * std::sqrt(eigenvalues[1]) * std::sin(turn);
    for (Index j = 0; j < dims; ++j) {
      outline.values[i * dims + j] = mean[j] + (first * axes[j] + second * axes[dims + j]);
    }
  }
  return outline;
}

}  // namespace eigenpca
