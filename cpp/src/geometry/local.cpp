// Normals, directions and shape features of every point's neighbourhood.
#include "geometry/local.hpp"

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "base/sign.hpp"
#include "geometry/scatter.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// Writes the normals, the directions and the eigenvalues, which are left in the cloud's units.
class LocalFitter final : public NeighbourhoodSink {
 public:
  LocalFitter(const Cloud& cloud, Reach reach, const LocalOptions& options, plain::LocalPCA& out)
      : dims_(cloud.dims),
        unit_(cloud.unit),
        reach_(reach),
        weighted_(options.weighted),
        out_(out) {
    if (!options.viewpoint.empty()) viewpoint_ = read_vector(options.viewpoint, dims_, "viewpoint");
  }

  void take(const Neighbourhood& near) override {
    const auto [scatter, divisor] =
        weighted_ || near.masses != nullptr ? weighted_sums(near) : sums(near);
    spectra_.set(count_, scatter.covariance(divisor));
    const double noise = real(near.size + 8) * epsilon * scatter.products().trace() / divisor;
    queries_[count_] = {near.query, near.copies, noise};
    // The caller's rows may be in any order, so their memory is sent for well ahead of the writes.
    for (plain::Matrix* field : {&out_.normals, &out_.directions, &out_.eigenvalues}) {
      __builtin_prefetch(&field->values[near.query->row * dims_], 1);
    }
    if (++count_ == Spectra::capacity) flush();
  }

  void flush() {
    spectra_.solve(count_);
    for (Index i = 0; i < count_; ++i) write(queries_[i], spectra_[i]);
    count_ = 0;
  }

 private:
  struct Sums {
    Scatter scatter;
    double divisor;
  };
  struct Query {
    const Point* point;
    Index copies;
    double noise;  ///< The variance that rounding in the sums could have made up.
  };

  static Sums sums(const Neighbourhood& near) {
    const Point query = *near.query;
    Scatter scatter;
    for (Index i = 0; i < near.size; ++i) {
      const double* at = near.candidates[near.found[i]]->at;
      scatter.add(at[0] - query.at[0], at[1] - query.at[1], at[2] - query.at[2]);
    }
    return {scatter, std::max(real(near.size - 1), 1.0)};
  }

  Sums weighted_sums(const Neighbourhood& near) const {
    const double* query = near.query->at;
    const auto point = [&](Index i) -> const Point& { return *near.candidates[near.found[i]]; };
    double width2 = reach_.radius * reach_.radius;
    for (Index i = 0; i < reach_.k; ++i) width2 = std::max(width2, point(i).distance2(query));
    const double decay = weighted_ && width2 > 1e-300 ? -2 / width2 : 0;
    Scatter scatter;
    double squares = 0;
    for (Index i = 0; i < near.size; ++i) {
      const double* at = point(i).at;
      const double weight = std::exp(decay * point(i).distance2(query));
      const double mass = near.masses != nullptr ? near.masses[near.found[i]] : 1;
      scatter.add(at[0] - query[0], at[1] - query[1], at[2] - query[2], mass * weight);
      squares += mass * weight * weight;
    }
    // This is n - 1 if the weights are equal.
    const double divisor = scatter.weight() - squares / scatter.weight();
    return {scatter, divisor > 0 ? divisor : 1};
  }

  void write(const Query& query, Spectrum3 local) {
    const Vec3 at(query.point->at);
    const auto is_real = [&](Index a) {
      const double rounding = epsilon * local.axes.row(a).cwiseAbs().dot(at.cwiseAbs());
      return local.values[a] > rounding * rounding + query.noise;
    };
    const Index rank = !is_real(0) ? 0 : !is_real(1) ? 1 : !is_real(2) ? 2 : 3;
    for (Index a = rank; a < 3; ++a) local.values[a] = 0;
    const Vec3 direction = positive(local.axes.row(0));
    Vec3 normal = local.axes.row(dims_ - 1);
    fix_sign(normal);
    if (viewpoint_) normal *= normal.dot(*viewpoint_ - at / unit_) < 0 ? -1.0 : 1.0;
    for (const Point* point = query.point; point < query.point + query.copies; ++point) {
      put(out_.eigenvalues, point->row, local.values);
      if (rank >= 1) put(out_.directions, point->row, direction);
      if (rank >= dims_ - 1) put(out_.normals, point->row, normal);
    }
  }

  Index dims_;
  double unit_;
  Reach reach_;
  bool weighted_;
  std::optional<Vec3> viewpoint_;
  plain::LocalPCA& out_;
  Spectra spectra_;
  Query queries_[Spectra::capacity];
  Index count_ = 0;
};

/// Fills each vector with NaN. Touching new memory takes long enough to share between threads.
void blank(std::initializer_list<std::vector<double>*> vectors, Index size) {
  const auto count = static_cast<Index>(vectors.size());
  parallel_for(count, threads_for(2e-9 * real(size * count)),
               [&](Index i) { vectors.begin()[i]->assign(size, not_a_number); });
}

void add_features(const Cloud& cloud, plain::LocalPCA& out) {
  const Index n = cloud.total;
  const double back = 1 / cloud.unit;
  blank({&out.curvature, &out.linearity, &out.planarity}, n);
  out.valid.resize(n);
  for_parts(n, threads_for(5e-9 * real(n)), [&](Index /*part*/, Range rows) {
    for (Index i = rows.begin; i < rows.end(); ++i) {
      const Vec3 values = get(out.eigenvalues, i);
      if (!(values[0] > 0)) continue;
      out.curvature[i] = values[cloud.dims - 1] / values.sum();
      out.linearity[i] = (values[0] - values[1]) / values[0];
      out.planarity[i] = (values[1] - values[2]) / values[0];
      out.valid[i] = std::isnan(out.normals.values[i * cloud.dims]) ? 0 : 1;
      put(out.eigenvalues, i, values * back * back);
    }
  });
}

}  // namespace

Cloud read_for_search(const DenseView& points, std::optional<Index> k) {
  Cloud cloud = read_cloud(points, "points", 2);
  if (k && *k < cloud.dims) {
    refuse("k is ", *k, ", but a neighbourhood in ", cloud.dims, "-D needs at least ", cloud.dims,
           " points, the point itself included.");
  }
  if (k && *k > cloud.size()) {
    refuse("k is ", *k, ", but there are only ", cloud.size(), " points",
           cloud.size() < cloud.total ? " without NaN" : "", ". Use a smaller k.");
  }
  cloud.rescale();
  return cloud;
}

plain::LocalPCA fit_locally(const Cloud& cloud, const Tree& tree, Reach reach,
                            const LocalOptions& options) {
  plain::LocalPCA out;
  out.normals = out.directions = out.eigenvalues = {cloud.total, cloud.dims, {}};
  blank({&out.normals.values, &out.directions.values, &out.eigenvalues.values},
        cloud.total * cloud.dims);
  for_neighbourhoods(tree, reach, [&](Search search) {
    LocalFitter fitter(cloud, reach, options, out);
    search(fitter);
    fitter.flush();
  });
  return out;
}

}  // namespace eigenpca::detail::geometry

namespace eigenpca::plain {

using namespace detail;
using namespace detail::geometry;

LocalPCA local_pca(const DenseView& points, Index k, const LocalOptions& options) {
  const Call call(options.n_jobs, &options.progress);
  const auto& radius = options.radius;
  if (radius && !(*radius > 0 && std::isfinite(*radius))) {
    refuse("radius is ", *radius, ", but it must be positive and finite.");
  }
  const Cloud cloud = read_for_search(points, radius ? std::nullopt : std::optional(k));
  if (!options.viewpoint.empty()) read_vector(options.viewpoint, cloud.dims, "viewpoint");
  const Reach reach = radius ? Reach{0, *radius * cloud.unit} : Reach{k, 0};
  LocalPCA out = fit_locally(cloud, Tree(cloud), reach, options);
  add_features(cloud, out);
  return out;
}

}  // namespace eigenpca::plain
