#include "geometry/cloud.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "data/frame.hpp"
#include "data/source.hpp"

namespace eigenpca::detail::geometry {
namespace {

void check_shape(const DenseView& points, const char* name, bool any_width) {
  const Index n = points.rows;
  const Index d = points.cols;
  if (any_width ? d > 0 && n > d : d == 2 || d == 3) return;
  const bool transposed = any_width ? n > 0 && d > n : (n == 2 || n == 3) && d > 0;
  refuse(name, " has shape (", n, ", ", d, "), but it must have ",
         any_width ? "more rows than columns" : "shape (n, 2) or (n, 3)", ", with one point a row.",
         transposed ? " If each column is a point, transpose it." : "");
}

double precision_of(Type type) {
  return type == Type::float32 ? 0x1p-23 : type == Type::float16 ? 0x1p-10 : epsilon;
}

void skip_gaps(Cloud& cloud, const char* name) {
  Rows complete;
  for (Index i = 0; i < cloud.size(); ++i) {
    bool gap = false;
    for (Index j = 0; j < cloud.dims; ++j) {
      const double value = cloud.x(i, j);
      if (std::isinf(value)) {
        refuse(name, " holds ", value > 0 ? "" : "-", "infinity at row ", i, ", column ", j,
               ". Remove that point, or set it to NaN to skip it.");
      }
      gap = gap || std::isnan(value);
    }
    if (!gap) complete.push_back(i);
  }
  cloud.x = cloud.subset(complete).x;
  cloud.rows = std::move(complete);
}

}  // namespace

Cloud Cloud::subset(const Rows& points) const {
  Cloud part{Sample::subset(points), static_cast<Index>(points.size()), {}};
  if (is_weighted()) part.weights = weights(points);
  return part;
}

Cloud read_cloud(const DenseView& points, const char* name, Index least, bool any_width) {
  check_shape(points, name, any_width);
  const Index n = points.rows;
  const Index d = points.cols;
  const Index width = std::max<Index>(d, 3);
  // The copy, a tree or a rotated copy, and the largest result.
  if (n > 1'000'000) require_memory(real(n) * real(2 * width + 14), "the points and the result");
  Cloud cloud{{Matrix(n, width), d, Vector::Zero(width), 1, precision_of(points.type)}, n, {}};
  if (n > 0) {
    const Source source(DataView{points});
    const TypedFrame<double> as_it_is(Frame::identity(d));
    for_tiles({0, n}, 65536, [&](Range rows) {
      source.read<double>(rows, {0, d}, as_it_is.affine(),
                          {cloud.x.data() + rows.begin, rows.size, d, n, false});
    });
    cloud.x.rightCols(width - d).setZero();
    if (!std::isfinite(Array::Map(cloud.x.data(), n * d).sum())) skip_gaps(cloud, name);
  }
  if (any_width) least = std::max(least, d + 1);
  if (cloud.size() < least) {
    refuse(name, " has ", cloud.size(), " point(s)", cloud.size() < n ? " without NaN" : "",
           ", but at least ", least, " are needed.");
  }
  return cloud;
}

Vec3 read_vector(const std::vector<double>& values, Index dims, const char* name) {
  if (static_cast<Index>(values.size()) != dims) {
    refuse(name, " has ", values.size(), " coordinate(s), but the points have ", dims, ".");
  }
  Vec3 vector = Vec3::Zero();
  for (Index j = 0; j < dims; ++j) {
    if (!std::isfinite(values[j])) refuse(name, " holds ", values[j], ", but it must be finite.");
    vector[j] = values[j];
  }
  return vector;
}

Vec3 read_direction(const std::vector<double>& values, Index dims, const char* name) {
  const Vec3 vector = read_vector(values, dims, name);
  if (vector.isZero(0)) refuse(name, " is the zero vector. Give a direction.");
  return (vector * unit_for(vector.cwiseAbs().maxCoeff())).normalized();
}

void read_weights(const std::vector<double>& weights, Cloud& cloud) {
  if (weights.empty()) return;
  if (static_cast<Index>(weights.size()) != cloud.total) {
    refuse("weights has ", weights.size(), " entries, but there are ", cloud.total,
           " points. Give one weight for each point.");
  }
  cloud.weights.resize(cloud.size());
  for (Index i = 0; i < cloud.size(); ++i) {
    const double weight = cloud.weights[i] = weights[cloud.row(i)];
    if (!(weight >= 0 && std::isfinite(weight))) {
      refuse("weights holds ", weight, " at row ", cloud.row(i),
             ", but weights must be finite and not negative. Give 0 to leave a point out.");
    }
  }
}

void check_range(const Cloud& cloud, const char* name) {
  constexpr double widest = 1e120;
  constexpr Index probes = 255;
  const double largest = cloud.x.cwiseAbs().maxCoeff();
  const Cloud some = cloud.subset(sample_rows(cloud.size(), probes));
  const Array sizes = some.x.cwiseAbs().rowwise().maxCoeff();
  const Index small = (sizes > 0 && sizes * widest < largest).count();
  if (4 * small > (sizes > 0).count()) {
    refuse(name, " holds a coordinate of size ", largest / cloud.unit, ", over ", widest,
           " times that of other points. Mark missing points with NaN.");
  }
}

std::vector<std::uint8_t> mask_of(const Cloud& cloud, const Rows& points) {
  std::vector<std::uint8_t> mask(cloud.total);
  for (const Index i : points) mask[cloud.row(i)] = 1;
  return mask;
}

}  // namespace eigenpca::detail::geometry
