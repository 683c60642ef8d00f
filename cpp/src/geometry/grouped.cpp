// The axes of many labelled objects.
#include <numeric>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "geometry/axes.hpp"

namespace eigenpca::detail::geometry {
namespace {

using Labels = plain::Arrays::Labels;

/// Finds the distinct labels, ascending, and returns each row's position among them.
Rows number_labels(const std::int64_t* labels, Index n, Labels& distinct) {
  Rows groups(n);
  if (n == 0) return groups;
  const auto [low, high] = std::minmax_element(labels, labels + n);
  const auto offset = [least = static_cast<std::uint64_t>(*low)](std::int64_t label) {
    return static_cast<std::uint64_t>(label) - least;
  };
  if (offset(*high) < static_cast<std::uint64_t>(2 * n)) {
    Rows position(offset(*high) + 1);
    for (Index i = 0; i < n; ++i) position[offset(labels[i])] = 1;
    for (Index slot = 0; slot < static_cast<Index>(position.size()); ++slot) {
      if (position[slot] == 0) continue;
      position[slot] = static_cast<Index>(distinct.size());
      distinct.push_back(*low + slot);
    }
    for (Index i = 0; i < n; ++i) groups[i] = position[offset(labels[i])];
    return groups;
  }
  std::unique_copy(labels, labels + n, std::back_inserter(distinct));
  std::sort(distinct.begin(), distinct.end());
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  for (Index i = 0; i < n; ++i) {
    groups[i] = std::lower_bound(distinct.begin(), distinct.end(), labels[i]) - distinct.begin();
  }
  return groups;
}

// An object with no usable point, or no weight, keeps these values.
void allocate(plain::GroupedAxes& out, Index count, const Cloud& cloud) {
  const Index d = cloud.dims;
  const auto blank = [](Index size) { return std::vector<double>(size, not_a_number); };
  for (auto* field : {&out.mean, &out.eigenvalues, &out.direction, &out.extents}) {
    *field = {count, d, blank(count * d)};
  }
  for (auto* field :
       {&out.eigenvalue, &out.angle, &out.angle_error, &out.span_minmax, &out.span_3sigma,
        &out.span_percentile, &out.eigenvalue_ratio, &out.axis_ratio}) {
    *field = blank(count);
  }
  out.axes = {count, d, d, blank(count * d * d)};
  const Index corners = d == 2 ? 4 : 8;
  out.box = {count, corners, d, blank(count * corners * d)};
  out.reliability.assign(count, Reliability::undefined);
  out.projections = blank(cloud.total);
  out.residuals = blank(cloud.total);
  out.inliers.assign(cloud.total, 0);
}

template <class T>
void store(std::vector<T>& all, Index group, T value) {
  all[group] = value;
}
template <class All>
void store(All& all, Index group, const std::vector<double>& values) {
  std::copy(values.begin(), values.end(), all.values.data() + group * values.size());
}
void store(plain::Stack& all, Index group, const plain::Matrix& matrix) {
  store(all, group, matrix.values);
}

void describe_group(const Cloud& cloud, const Rows& members, Index group,
                    const AxesOptions& options, plain::GroupedAxes& out) {
  Cloud object = cloud.subset(members);
  if (object.total_weight() == 0) return;
  plain::PrincipalAxes one = describe(std::move(object), options);
  std::apply(
      [&](auto&... all) {
        std::apply([&](auto&... field) { (store(all, group, field), ...); }, one.object_fields());
      },
      out.object_fields());
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Index row = cloud.row(members[i]);
    out.projections[row] = one.projections[i];
    out.residuals[row] = one.residuals[i];
    out.inliers[row] = one.inliers[i];
  }
}

}  // namespace
}  // namespace eigenpca::detail::geometry

eigenpca::plain::GroupedAxes eigenpca::plain::grouped_axes(const DenseView& points,
                                                           const std::int64_t* labels,
                                                           Index n_labels,
                                                           const AxesOptions& options) {
  using namespace detail;
  using namespace detail::geometry;
  const Call call(options.n_jobs, &options.progress);
  Cloud cloud = read_cloud(points, "points", 0);
  if (n_labels != cloud.total) {
    refuse("labels has ", n_labels, " entries, but there are ", cloud.total,
           " points. Give one label for each point.");
  }
  check_options(options, cloud.dims);
  read_weights(options.weights, cloud);
  GroupedAxes out;
  const Rows groups = number_labels(labels, n_labels, out.labels);
  const auto count = static_cast<Index>(out.labels.size());
  allocate(out, count, cloud);

  out.counts.assign(count, 0);
  for (Index i = 0; i < cloud.size(); ++i) ++out.counts[groups[cloud.row(i)]];
  Rows starts(count);
  std::partial_sum(out.counts.begin(), out.counts.end(), starts.begin());
  Rows order(cloud.size());
  for (Index i = cloud.size() - 1; i >= 0; --i) order[--starts[groups[cloud.row(i)]]] = i;

  const double seconds = real(count) * (options.robust == Robust::none ? 2e-6 : 1e-4);
  const int threads = threads_for(seconds + 2e-8 * real(cloud.size()));
  const Index tasks = std::min<Index>(count, Index{64} * threads);
  parallel_for(tasks, threads, [&](Index task) {
    const Range part = part_of(count, tasks, task);
    Rows members;
    for (Index group = part.begin; group < part.end(); ++group) {
      if (group % 16 == 0) checkpoint(real(group) / real(count));
      const Index* first = order.data() + starts[group];
      members.assign(first, first + out.counts[group]);
      describe_group(cloud, members, group, options, out);
    }
  });
  return out;
}
