// The compiled geometry functions, on views and standard containers. geometry.hpp documents them.
#pragma once

#include <optional>
#include <utility>

#include "eigenpca/geometry_results.hpp"
#include "eigenpca/options.hpp"

namespace eigenpca {

enum class Robust : std::uint8_t { none, trim, mcd, pursuit };

struct RunOptions {
  int n_jobs = 0;  ///< As Options::n_jobs. No result depends on it.
  Progress progress;
};

/// Which way the main axis or the normals point. `skew` is for axes and `consistent` for normals.
struct Orient {
  enum Rule : std::uint8_t { positive, skew, along, consistent };
  Rule rule = positive;
  std::vector<double> reference;  ///< For `along`: d coordinates.

  Orient() = default;
  Orient(Rule named) : rule(named) {}
  Orient(std::initializer_list<double> vector) : rule(along), reference(vector) {}
};

struct AxesOptions : RunOptions {
  Robust robust = Robust::none;
  bool standardize = false;   ///< Find the direction on z-scores; report in the input's units.
  Orient orient;              ///< By default x >= 0, or the next coordinate where x is 0.
  double max_outliers = 0.5;  ///< The largest share that `robust` may discard, from 0 to 0.5.
  std::vector<double> weights = {};  ///< If not empty, how many times each point counts.
};

struct BoxOptions : RunOptions {
  std::vector<double> up;  ///< If not empty, d coordinates that the last axis is held to.
};

struct AlignOptions : RunOptions {
  bool refine = true;  ///< By ICP. Otherwise the motion is that of the principal frames alone.
  double overlap = 1;  ///< The share of the source that the target also covers.

  AlignOptions() = default;
  AlignOptions(RunOptions run) : RunOptions(std::move(run)) {}
};

struct LocalOptions : RunOptions {
  std::optional<double> radius;  ///< If set, every point within it is a neighbour and k is unused.
  bool weighted = false;  ///< By exp(-2 (distance / h)^2), where h is the radius or k-th distance.
  std::vector<double> viewpoint;             ///< If not empty, d coordinates that the normals face.
  std::optional<Index> max_neighbours = {};  ///< With `radius`: only that many, the nearest.
  Orient orient = {};  ///< By default each normal's largest entry is positive.
};

/// The names that Python uses. The parser throws std::invalid_argument with the valid choices.
const char* name_of(Reliability reliability);
Robust parse_robust(const std::string& name);

namespace plain {

/// Row-major.
struct Matrix {
  Index rows = 0;
  Index cols = 0;
  std::vector<double> values;
};

/// `count` row-major matrices of one shape, end to end.
struct Stack {
  Index count = 0;
  Index rows = 0;
  Index cols = 0;
  std::vector<double> values;
};

struct Arrays {
  using Vector = std::vector<double>;
  using Matrix = plain::Matrix;
  using Stack = plain::Stack;
  using Mask = std::vector<std::uint8_t>;
  using Labels = std::vector<std::int64_t>;
  using Axes = BasicPrincipalAxes<Arrays>;
};

using PrincipalAxes = BasicPrincipalAxes<Arrays>;
using GroupedAxes = BasicGroupedAxes<Arrays>;
using BoundingBox = BasicBoundingBox<Arrays>;
using MCD = BasicMCD<Arrays>;
using LocalPCA = BasicLocalPCA<Arrays>;
using Branches = BasicBranches<Arrays>;
using Alignment = BasicAlignment<Arrays>;

PrincipalAxes principal_axes(const DenseView& points, const AxesOptions& options);
GroupedAxes grouped_axes(const DenseView& points, const std::int64_t* labels, Index n_labels,
                         const AxesOptions& options);
MCD mcd(const DenseView& points, const RunOptions& options);
BoundingBox bounding_box(const DenseView& points, const BoxOptions& options);
/// The results are for the rows of `at`, or of `points` if it is null.
LocalPCA local_pca(const DenseView& points, const DenseView* at, Index k,
                   const LocalOptions& options);
Matrix direction_field(const DenseView& points, Index k, const RunOptions& options);
Branches branches(const DenseView& points, const RunOptions& options);
Alignment align(const DenseView& source, const DenseView& target, const AlignOptions& options);

/// (count, d): a closed outline in the plane of the first two axes. `axes` is row-major.
Matrix ellipse(Index dims, const double* mean, const double* axes, const double* eigenvalues,
               double n_sigma, Index count);

}  // namespace plain
}  // namespace eigenpca
