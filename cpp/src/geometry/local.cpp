// Normals, directions and shape features of every point's neighbourhood.
#include "geometry/local.hpp"

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "base/portable.hpp"
#include "base/sign.hpp"
#include "geometry/scatter.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// Writes the normals, the directions and the eigenvalues, which are left in the cloud's units.
class LocalFitter final : public NeighbourhoodSink {
 public:
  LocalFitter(const Cloud& cloud, Reach reach, bool weighted, plain::LocalPCA& out)
      : dims_(cloud.dims),
        precision_(cloud.precision),
        reach_(reach),
        weighted_(weighted),
        out_(out) {}

  EIGENPCA_FLATTEN void take(const Neighbourhood& near) override {
    if (near.size == 0) {
      for (Index i = 0; i < near.copies; ++i)
        put(out_.eigenvalues, near.query[i].row, Vec3::Zero());
      return;
    }
    // The query may lie far from its neighbours, so the sums are taken about one of them.
    const Point* anchor = near.candidates[near.found[0]];
    const auto [scatter, divisor, size] =
        weighted_ || near.masses != nullptr ? weighted_sums(near, *anchor) : sums(near, *anchor);
    spectra_.set(count_, scatter.covariance(divisor));
    const double relative = real(near.size + 8) * epsilon + precision_ * precision_;
    const double noise = relative * scatter.products().trace() * (1 / divisor);
    queries_[count_] = {near.query, near.copies, anchor, size, noise};
    // The caller's rows may be in any order, so their memory is sent for well ahead of the writes.
    for (plain::Matrix* field : {&out_.normals, &out_.directions, &out_.eigenvalues}) {
      prefetch_to_write(&field->values[near.query->row * dims_]);
    }
    prefetch_to_write(&out_.counts[near.query->row]);
    if (++count_ == Spectra::capacity) flush();
  }

  EIGENPCA_FLATTEN EIGENPCA_NOINLINE void flush() {
    spectra_.solve(count_);
    for (Index i = 0; i < count_; ++i) write(queries_[i], spectra_[i]);
    count_ = 0;
  }

 private:
  struct Sums {
    Scatter scatter;
    double divisor;
    Index size;
  };
  struct Query {
    const Point* point;
    Index copies;
    const Point* anchor;
    Index size;
    double noise;  ///< The variance that rounding in the sums could have made up.
  };

  static Sums sums(const Neighbourhood& near, const Point anchor) {
    Scatter scatter;
    for (Index i = 0; i < near.size; ++i) {
      const double* at = near.candidates[near.found[i]]->at;
      scatter.add(at[0] - anchor.at[0], at[1] - anchor.at[1], at[2] - anchor.at[2]);
    }
    return {scatter, std::max(real(near.size - 1), 1.0), near.size};
  }

  Sums weighted_sums(const Neighbourhood& near, const Point anchor) const {
    const double* query = near.query->at;
    const auto point = [&](Index i) -> const Point& { return *near.candidates[near.found[i]]; };
    double width2 = reach_.radius * reach_.radius;
    if (reach_.radius == infinity) {
      width2 = 0;
      for (Index i = 0; i < near.size; ++i) width2 = std::max(width2, point(i).distance2(query));
    }
    const double decay = weighted_ && width2 > 1e-300 ? -2 / width2 : 0;
    Scatter scatter;
    double squares = 0;
    double size = 0;
    for (Index i = 0; i < near.size; ++i) {
      const double* at = point(i).at;
      const double weight = std::exp(decay * point(i).distance2(query));
      const double mass = near.masses != nullptr ? near.masses[near.found[i]] : 1;
      scatter.add(at[0] - anchor.at[0], at[1] - anchor.at[1], at[2] - anchor.at[2], mass * weight);
      squares += mass * weight * weight;
      size += mass;
    }
    // This is n - 1 if the weights are equal.
    const double divisor = scatter.weight() - squares / scatter.weight();
    return {scatter, divisor > 0 ? divisor : 1, static_cast<Index>(size)};
  }

  void write(const Query& query, Spectrum3 local) {
    const Vec3 at(query.anchor->at);
    const auto is_real = [&](Index a) {
      const double rounding = precision_ * local.axes.row(a).cwiseAbs().dot(at.cwiseAbs());
      return local.values[a] > rounding * rounding + query.noise;
    };
    const Index rank = !is_real(0) ? 0 : !is_real(1) ? 1 : !is_real(2) ? 2 : 3;
    for (Index a = rank; a < 3; ++a) local.values[a] = 0;
    const Vec3 direction = positive(local.axes.row(0));
    Vec3 normal = local.axes.row(dims_ - 1);
    fix_sign(normal);
    for (const Point* point = query.point; point < query.point + query.copies; ++point) {
      out_.counts[point->row] = query.size;
      put(out_.eigenvalues, point->row, local.values);
      if (rank >= 1) put(out_.directions, point->row, direction);
      if (rank >= dims_ - 1) put(out_.normals, point->row, normal);
    }
  }

  Index dims_;
  double precision_;
  Reach reach_;
  bool weighted_;
  plain::LocalPCA& out_;
  Spectra spectra_;
  Query queries_[Spectra::capacity];
  Index count_ = 0;
};

/// Fills each vector with NaN, and runs `beside`. Touching new memory takes long enough to share
/// between threads.
void blank(std::initializer_list<std::vector<double>*> vectors, Index size,
           FunctionRef<void()> beside) {
  const auto count = static_cast<Index>(vectors.size());
  parallel_for(count + 1, threads_for(2e-9 * real(size * count)), [&](Index i) {
    if (i == count) return beside();
    vectors.begin()[i]->assign(size, not_a_number);
  });
}

void add_features(const Cloud& cloud, plain::LocalPCA& out) {
  const Index n = out.normals.rows;
  const double back = 1 / cloud.unit;
  blank({&out.curvature, &out.linearity, &out.planarity}, n, [&] { out.valid.resize(n); });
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

/// Results for `rows` rows, of which `queries` holds those that have no NaN; it may be null.
plain::LocalPCA fit_at(const Cloud& cloud, const Tree& tree, const Tree* queries, Index rows,
                       Reach reach, bool weighted) {
  plain::LocalPCA out;
  out.normals = out.directions = out.eigenvalues = {rows, cloud.dims, {}};
  blank({&out.normals.values, &out.directions.values, &out.eigenvalues.values}, rows * cloud.dims,
        [&] { out.counts.resize(rows); });
  if (queries == nullptr) return out;
  for_neighbourhoods(tree, *queries, reach, [&](Search search) {
    LocalFitter fitter(cloud, reach, weighted, out);
    search(fitter);
    fitter.flush();
  });
  return out;
}

/// Flips the normal of each query that points against side(its position).
void turn_normals(const Cloud& queries, plain::Matrix& normals,
                  FunctionRef<Vec3(const Vec3&)> side) {
  for_parts(queries.size(), threads_for(2e-8 * real(queries.size())),
            [&](Index /*part*/, Range range) {
              for_tiles(range, 16384, [&](Range tile) {
                for (Index i = tile.begin; i < tile.end(); ++i) {
                  const Vec3 normal = get(normals, queries.row(i));
                  if (normal.dot(side(queries.point(i))) < 0) put(normals, queries.row(i), -normal);
                }
              });
            });
}

void check_options(const LocalOptions& options, Index dims) {
  const auto& radius = options.radius;
  if (radius && !(*radius > 0 && std::isfinite(*radius))) {
    refuse("radius is ", *radius, ", but it must be positive and finite.");
  }
  if (options.max_neighbours && !radius) {
    refuse("max_neighbours caps a radius search, but there is no radius. Give one, or use k.");
  }
  if (options.max_neighbours && *options.max_neighbours < dims) {
    refuse("max_neighbours is ", *options.max_neighbours, ", but a neighbourhood in ", dims,
           "-D needs at least ", dims, " points.");
  }
  const Orient::Rule rule = options.orient.rule;
  if (rule == Orient::skew)
    refuse("orient is skew, which is for axes. Give consistent or a vector.");
  if (rule == Orient::along) read_direction(options.orient.reference, dims, "orient");
  if (options.viewpoint.empty()) return;
  read_vector(options.viewpoint, dims, "viewpoint");
  if (rule != Orient::positive)
    refuse("viewpoint and orient both choose the normals' side. Give only one.");
}

Reach reach_of(const Cloud& cloud, Index k, const LocalOptions& options) {
  if (!options.radius) return {k};
  const Index most = options.max_neighbours.value_or(cloud.size());
  return {most < cloud.size() ? most : 0, *options.radius * cloud.unit};
}

/// The points of `at`, in the cloud's units.
Cloud read_queries(const DenseView& at, const Cloud& cloud) {
  constexpr double farthest = 1e120;
  Cloud queries = read_cloud(at, "at", 0);
  if (queries.dims != cloud.dims) {
    refuse("points is ", cloud.dims, "-D but at is ", queries.dims,
           "-D. Give both the same number of columns.");
  }
  queries.x *= queries.unit = cloud.unit;
  if ((queries.x.array().abs() > farthest).any()) {
    refuse("at holds a coordinate over ", farthest,
           " times the size of those of points. Mark missing points with NaN.");
  }
  return queries;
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
  check_range(cloud, "points");
  cloud.rescale();
  return cloud;
}

plain::LocalPCA fit_locally(const Cloud& cloud, const Tree& tree, Reach reach, bool weighted) {
  return fit_at(cloud, tree, &tree, cloud.total, reach, weighted);
}

}  // namespace eigenpca::detail::geometry

namespace eigenpca::plain {

using namespace detail;
using namespace detail::geometry;

LocalPCA local_pca(const DenseView& points, const DenseView* at, Index k,
                   const LocalOptions& options) {
  const Call call(options.n_jobs, &options.progress);
  const Cloud cloud = read_for_search(points, options.radius ? std::nullopt : std::optional(k));
  check_options(options, cloud.dims);
  const Cloud others = at != nullptr ? read_queries(*at, cloud) : Cloud();
  const Cloud& queries = at != nullptr ? others : cloud;
  const Reach reach = reach_of(cloud, k, options);
  const Tree tree(cloud);
  std::optional<Tree> sorted;
  if (others.size() > 0) sorted.emplace(others);
  const Tree* places = at == nullptr ? &tree : sorted ? &*sorted : nullptr;
  LocalPCA out = fit_at(cloud, tree, places, queries.total, reach, options.weighted);

  if (!options.viewpoint.empty()) {
    const Vec3 eye = read_vector(options.viewpoint, cloud.dims, "viewpoint");
    turn_normals(queries, out.normals,
                 [&](const Vec3& place) -> Vec3 { return eye - place / cloud.unit; });
  } else if (options.orient.rule == Orient::along) {
    const Vec3 side = read_direction(options.orient.reference, cloud.dims, "orient");
    turn_normals(queries, out.normals, [&](const Vec3& /*place*/) { return side; });
  } else if (options.orient.rule == Orient::consistent && at == nullptr) {
    orient_consistently(tree, reach.k, out.normals);
  } else if (options.orient.rule == Orient::consistent) {
    // The queries need not form a surface, so each follows the nearest point of the cloud.
    Matrix surface = fit_locally(cloud, tree, reach, options.weighted).normals;
    orient_consistently(tree, reach.k, surface);
    turn_normals(queries, out.normals, [&](const Vec3& place) {
      return get(surface, tree.closest(place.data()).point->row);
    });
  }
  add_features(cloud, out);
  return out;
}

}  // namespace eigenpca::plain
