// One object's axes, angle, spans and box.
#include "geometry/axes.hpp"

#include <Eigen/Geometry>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "geometry/scatter.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail::geometry {
namespace {

constexpr double degrees = 180 / pi;

/// Points the axes along their third moments. Returns the one that is left to follow the others.
Index follow_skew(const Cloud& cloud, Pose& pose) {
  const Matrix along = project(cloud, pose);
  Index follower = -1;
  for (Index a = 0; a < cloud.dims; ++a) {
    const double third = along.col(a).array().cube().sum() / real(cloud.size());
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

/// As project(), but exactly 0 along the axes where the points that were fitted are flat.
Matrix project_fitted(const Cloud& cloud, const Pose& pose) {
  Matrix along = project(cloud, pose);
  for (Index a = 0; a < cloud.dims; ++a) {
    if (pose.values[a] == 0) along.col(a).setZero();
  }
  return along;
}

/// The delta method on the points' own fourth moments, so outlines and bars need not be normal.
double angle_error(const Matrix& along, const Pose& pose, Index dims) {
  const double n = real(along.rows());
  double variance = 0;
  for (Index a = 1; a < dims; ++a) {
    const double gap = (pose.values[0] - pose.values[a]) * (n - 1);
    if (!(gap > 0)) return 90;
    variance += (along.col(0).array() * along.col(a).array() * (1 / gap)).square().sum();
  }
  return std::min(std::sqrt(variance * n / std::max(n - 2, 1.0)) * degrees, 90.0);
}

void fill_direction(const Cloud& cloud, const Pose& pose, plain::PrincipalAxes& out) {
  const Index d = cloud.dims;
  const Vec3 mean = cloud.restore(pose.mean);
  const Vec3 values = pose.values / cloud.unit / cloud.unit;
  out.mean.assign(mean.data(), mean.data() + d);
  out.eigenvalues.assign(values.data(), values.data() + d);
  out.axes = {d, d, std::vector<double>(d * d)};
  for (Index e = 0; e < d * d; ++e) out.axes.values[e] = pose.axes(e / d, e % d) + 0.0;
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

void fill_spans(const Cloud& cloud, const Pose& pose, const Matrix& along,
                plain::PrincipalAxes& out) {
  const Index d = cloud.dims;
  Vec3 low = Vec3::Zero();
  Vec3 high = Vec3::Zero();
  out.extents.resize(d);
  for (Index a = 0; a < d; ++a) {
    low[a] = along.col(a).minCoeff();
    high[a] = along.col(a).maxCoeff();
    out.extents[a] = (high[a] - low[a]) / cloud.unit;
  }
  const Index corners = d == 2 ? 4 : 8;
  out.box = {corners, d, std::vector<double>(corners * d)};
  for (Index c = 0; c < corners; ++c) {
    const Vec3 offset(c % 4 == 1 || c % 4 == 2 ? high[0] : low[0], c % 4 >= 2 ? high[1] : low[1],
                      c >= 4 ? high[2] : low[2]);
    const Vec3 corner = cloud.restore(pose.mean + pose.axes.transpose() * offset);
    for (Index j = 0; j < d; ++j) out.box.values[c * d + j] = corner[j];
  }
  Selector selector;
  const auto quantile = [&](double q) { return selector.quantile(along.data(), along.rows(), q); };
  out.span_minmax = out.extents[0];
  out.span_3sigma = 6 * std::sqrt(pose.values[0]) / cloud.unit;
  out.span_percentile = (quantile(0.99) - quantile(0.01)) / cloud.unit;
  out.angle_error = angle_error(along, pose, d);
}

/// Moves the value of each point to the caller's row, and puts NaN in the rows that were skipped.
void spread_out(const Cloud& cloud, std::vector<double>& values) {
  if (cloud.rows.empty()) return;
  std::vector<double> all(cloud.total, not_a_number);
  for (Index i = 0; i < cloud.size(); ++i) all[cloud.rows[i]] = values[i];
  values = std::move(all);
}

void fill_points(const Cloud& cloud, const Matrix& along, plain::PrincipalAxes& out) {
  const Index n = cloud.size();
  out.projections.resize(n);
  out.residuals.resize(n);
  const double back = 1 / cloud.unit;
  Array::Map(out.projections.data(), n) = along.col(0).array() * back;
  auto residuals = Array::Map(out.residuals.data(), n);
  if (cloud.dims == 2) {
    residuals = along.col(1).array().abs() * back;
  } else {
    residuals = (along.col(1).array().square() + along.col(2).array().square()).sqrt() * back;
  }
  spread_out(cloud, out.projections);
  spread_out(cloud, out.residuals);
}

}  // namespace

void check_options(const AxesOptions& options, Index dims) {
  if (options.orient.rule != Orient::along) return;
  if (read_vector(options.orient.reference, dims, "orient").isZero(0)) {
    refuse("orient is the zero vector. Give a direction for the main axis to point along.");
  }
}

plain::PrincipalAxes describe(Cloud cloud, const AxesOptions& options) {
  cloud.centre();
  plain::PrincipalAxes out;
  const auto fit = [&](const Cloud& used) {
    Pose pose = fit_pose(used, options.standardize);
    orient_axes(used, options.orient, pose);
    const Matrix along = project_fitted(used, pose);
    fill_direction(used, pose, out);
    fill_spans(used, pose, along, out);
    if (used.size() == cloud.size()) {
      fill_points(cloud, along, out);
    } else {
      fill_points(cloud, project(cloud, pose), out);
    }
  };
  // With so few points, none can be told to be an outlier.
  if (options.robust == Robust::none || cloud.size() <= cloud.dims + 1) {
    fit(cloud);
    out.inliers.assign(cloud.total, cloud.rows.empty() ? 1 : 0);
    for (const Index row : cloud.rows) out.inliers[row] = 1;
  } else {
    const Rows inliers = find_inliers(cloud, options.robust);
    fit(cloud.subset(inliers));
    out.inliers = mask_of(cloud, inliers);
  }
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
