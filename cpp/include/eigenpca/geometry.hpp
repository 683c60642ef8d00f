// Directions, spans, normals and alignment of point clouds. Inline only; Eigen 3.4 or 5.
//
// `points` is any dense Eigen matrix or expression with one point a row and 2 or 3 columns. Rows
// that hold NaN are skipped. Bad input throws std::invalid_argument. Every function is thread-safe
// and repeats bit for bit. geometry_results.hpp describes the fields of the results.
#pragma once

#include <utility>

#include "eigenpca/eigen_views.hpp"
#include "eigenpca/geometry_plain.hpp"

namespace eigenpca {

struct PrincipalAxes;

struct EigenArrays {
  using Vector = Eigen::VectorXd;
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Stack = std::vector<Matrix>;
  using Mask = Eigen::Array<bool, Eigen::Dynamic, 1>;
  using Labels = Eigen::Array<std::int64_t, Eigen::Dynamic, 1>;
  using Axes = PrincipalAxes;
};

namespace detail {

template <class T>
using IfReal = std::enable_if_t<std::is_floating_point_v<T>, int>;

/// Copies a plain result into its Eigen twin, field by field.
struct ToEigen {
  using Matrix = EigenArrays::Matrix;

  template <class Result, class Plain>
  static Result from(Plain plain) {
    Result result;
    std::apply(
        [&](auto&... to) {
          std::apply([&](auto&... field) { (copy(to, std::move(field)), ...); }, plain.fields());
        },
        result.fields());
    return result;
  }

  template <class T>
  static void copy(T& to, T field) {
    to = std::move(field);
  }
  template <class Derived, class T>
  static void copy(Eigen::PlainObjectBase<Derived>& to, std::vector<T> field) {
    to.resize(static_cast<Index>(field.size()));
    std::copy(field.begin(), field.end(), to.data());
  }
  // Each field is freed before the next is allocated.
  static void copy(Matrix& to, plain::Matrix&& taken) {
    const plain::Matrix field = std::move(taken);
    to = Matrix::Map(field.values.data(), field.rows, field.cols);
  }
  static void copy(EigenArrays::Stack& to, const plain::Stack& field) {
    for (Index i = 0; i < field.count; ++i) {
      const double* first = field.values.data() + i * field.rows * field.cols;
      to.emplace_back(Matrix::Map(first, field.rows, field.cols));
    }
  }
  template <class Axes>
  static void copy(std::vector<Axes>& to, std::vector<plain::PrincipalAxes> field) {
    for (auto& axes : field) to.push_back(from<Axes>(std::move(axes)));
  }
};

template <class Result, class Derived, class Function, class... Rest>
Result call_plain(Function function, const Eigen::DenseBase<Derived>& points, const Rest&... rest) {
  return ToEigen::from<Result>(
      with_view(points, [&](const DenseView& view) { return function(view, rest...); }));
}

}  // namespace detail

struct PrincipalAxes : BasicPrincipalAxes<EigenArrays> {
  /// (count, d): a closed outline at `n_sigma` standard deviations, on the first two axes.
  EigenArrays::Matrix ellipse(double n_sigma = 3, Index count = 101) const {
    EigenArrays::Matrix outline;
    detail::ToEigen::copy(outline, plain::ellipse(mean.size(), mean.data(), axes.data(),
                                                  eigenvalues.data(), n_sigma, count));
    return outline;
  }
};
using GroupedAxes = BasicGroupedAxes<EigenArrays>;
using BoundingBox = BasicBoundingBox<EigenArrays>;
using MCD = BasicMCD<EigenArrays>;
using LocalPCA = BasicLocalPCA<EigenArrays>;
using Branches = BasicBranches<EigenArrays>;
using Alignment = BasicAlignment<EigenArrays>;

/// The axes, angle and spans of one object of at least 2 points.
template <class Derived>
PrincipalAxes principal_axes(const Eigen::DenseBase<Derived>& points,
                             const AxesOptions& options = {}) {
  return detail::call_plain<PrincipalAxes>(plain::principal_axes, points, options);
}

/// The same for many objects. `labels` is a vector of integers (Eigen or standard), one a point.
template <class Derived, class Labels>
GroupedAxes grouped_axes(const Eigen::DenseBase<Derived>& points, const Labels& labels,
                         const AxesOptions& options = {}) {
  static_assert(std::is_integral_v<std::decay_t<decltype(labels[0])>>, "labels are integers");
  const std::vector<std::int64_t> wide(labels.begin(), labels.end());
  return detail::call_plain<GroupedAxes>(plain::grouped_axes, points, wide.data(),
                                         static_cast<Index>(wide.size()), options);
}

/// The box of least area, or of nearly the least volume, that holds every point.
template <class Derived>
BoundingBox bounding_box(const Eigen::DenseBase<Derived>& points, const BoxOptions& options = {}) {
  return detail::call_plain<BoundingBox>(plain::bounding_box, points, options);
}

/// The minimum covariance determinant estimate, for any small d and more than d points.
template <class Derived>
MCD mcd(const Eigen::DenseBase<Derived>& points, const RunOptions& options = {}) {
  return detail::call_plain<MCD>(plain::mcd, points, options);
}

/// Normals and shape features from each point's exact k nearest points, itself included.
template <class Derived>
LocalPCA local_pca(const Eigen::DenseBase<Derived>& points, Index k = 20,
                   const LocalOptions& options = {}) {
  return detail::call_plain<LocalPCA>(plain::local_pca, points, nullptr, k, options);
}

/// The same around each row of `at`, from its k nearest among `points`.
template <class Derived, class At>
LocalPCA local_pca(const Eigen::DenseBase<Derived>& points, const Eigen::DenseBase<At>& at,
                   Index k = 20, const LocalOptions& options = {}) {
  return with_view(at, [&](const DenseView& view) {
    return detail::call_plain<LocalPCA>(plain::local_pca, points, &view, k, options);
  });
}

/// (n, d): local directions, median-smoothed over the same k neighbours with v and -v alike.
template <class Derived>
EigenArrays::Matrix direction_field(const Eigen::DenseBase<Derived>& points, Index k = 20,
                                    const RunOptions& options = {}) {
  EigenArrays::Matrix field;
  with_view(points, [&](const DenseView& view) {
    detail::ToEigen::copy(field, plain::direction_field(view, k, options));
  });
  return field;
}

// k is a count. A distance goes in LocalOptions::radius, and must not be truncated to one.
template <class Derived, class Real, detail::IfReal<Real> = 0>
void local_pca(const Eigen::DenseBase<Derived>&, Real, const LocalOptions& = {}) = delete;
template <class Derived, class At, class Real, detail::IfReal<Real> = 0>
void local_pca(const Eigen::DenseBase<Derived>&, const Eigen::DenseBase<At>&, Real,
               const LocalOptions& = {}) = delete;
template <class Derived, class Real, detail::IfReal<Real> = 0>
void direction_field(const Eigen::DenseBase<Derived>&, Real, const RunOptions& = {}) = delete;

/// Splits a bent, forked or scattered shape into straight parts, and chooses their number.
template <class Derived>
Branches branches(const Eigen::DenseBase<Derived>& points, const RunOptions& options = {}) {
  return detail::call_plain<Branches>(plain::branches, points, options);
}

/// The rigid motion that takes `source` onto `target`, from any pose.
template <class Source, class Target>
Alignment align(const Eigen::DenseBase<Source>& source, const Eigen::DenseBase<Target>& target,
                const AlignOptions& options = {}) {
  return with_view(target, [&](const DenseView& view) {
    return detail::call_plain<Alignment>(plain::align, source, view, options);
  });
}

}  // namespace eigenpca
