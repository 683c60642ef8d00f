// What the geometry functions return. Each result is written once, for any kind of array `A`: the
// compiled library fills standard containers, and geometry.hpp turns those into Eigen objects.
// With n points of d coordinates, per-point fields have n rows; a point that holds NaN gets NaN,
// false or -1. fields() lists the members in the order of the Python class of the same name.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

namespace eigenpca {

/// By the eigenvalue ratio: below 1.5, from 1.5 to 3, and above 3.
enum class Reliability : std::uint8_t { undefined, usable, reliable };

/// The fields that one object has as values, and that many objects have as arrays of them.
template <class Number, class Grade, class Vector, class Matrix>
struct ObjectFields {
  Vector mean;         ///< (d)
  Matrix axes;         ///< (d, d): one axis a row; a rotation.
  Vector eigenvalues;  ///< (d): descending; the variance along each axis that is not tied.
  Vector direction;    ///< (d): the first axis.
  Vector extents;      ///< (d): max - min along each axis.
  Matrix box;          ///< (2^d, d): the corners, in order around the bottom and then the top.
  Number eigenvalue{};
  Number angle{};        ///< Degrees from x towards y, in [0, 180); NaN if undefined.
  Number angle_error{};  ///< The standard error of the direction, in degrees; at most 90.
  Number span_minmax{};
  Number span_3sigma{};
  Number span_percentile{};   ///< From the 1st to the 99th percentile.
  Number eigenvalue_ratio{};  ///< The first over the second; infinite for a line.
  Number axis_ratio{};        ///< Its inverse square root.
  Grade reliability{};

  auto object_fields() {
    return std::tie(mean, axes, eigenvalues, direction, extents, box, eigenvalue, angle,
                    angle_error, span_minmax, span_3sigma, span_percentile, eigenvalue_ratio,
                    axis_ratio, reliability);
  }
  /// The length from -n_sigma to +n_sigma standard deviations along the main axis.
  Number span(double n_sigma) const { return span_3sigma * (n_sigma / 3); }
};

template <class A>
struct PointFields {
  typename A::Vector projections;  ///< (n): the position along the main axis, from the mean.
  typename A::Vector residuals;    ///< (n): the distance from the main axis.
  typename A::Mask inliers;        ///< (n): the points that the fit and the spans use.

  auto point_fields() { return std::tie(projections, residuals, inliers); }
};

template <class A>
struct BasicPrincipalAxes
    : ObjectFields<double, Reliability, typename A::Vector, typename A::Matrix>,
      PointFields<A> {
  auto fields() { return std::tuple_cat(this->object_fields(), this->point_fields()); }
};

/// Per-object fields have one entry for each label, in ascending order of label.
template <class A>
struct BasicGroupedAxes : ObjectFields<typename A::Vector, std::vector<Reliability>,
                                       typename A::Matrix, typename A::Stack>,
                          PointFields<A> {
  typename A::Labels labels;
  typename A::Labels counts;  ///< Each object's points that hold no NaN.

  auto fields() {
    return std::tuple_cat(this->object_fields(), this->point_fields(), std::tie(labels, counts));
  }
};

template <class A>
struct BasicMCD {
  typename A::Vector location;    ///< (d): the mean of the inliers.
  typename A::Matrix covariance;  ///< (d, d): theirs, made consistent for normal data.
  typename A::Mask support;       ///< (n): the (n + d + 1) / 2 rows of least determinant.
  typename A::Mask inliers;       ///< (n)
  bool exact_fit = false;         ///< The support lies in a hyperplane.

  auto fields() { return std::tie(location, covariance, support, inliers, exact_fit); }
};

template <class A>
struct BasicBoundingBox {
  typename A::Vector center;   ///< (d)
  typename A::Matrix axes;     ///< (d, d): one axis a row, longest first and `up` last; a rotation.
  typename A::Vector extents;  ///< (d): the side along each axis.
  typename A::Matrix corners;  ///< (2^d, d): in order around the bottom and then the top.
  double volume = 0;           ///< In 2-D, the area.

  auto fields() { return std::tie(center, axes, extents, corners, volume); }
};

/// Whatever a neighbourhood does not determine is NaN.
template <class A>
struct BasicLocalPCA {
  typename A::Matrix normals;      ///< (n, d)
  typename A::Matrix directions;   ///< (n, d)
  typename A::Matrix eigenvalues;  ///< (n, d), descending: l1, l2 and l3, which is 0 in 2-D.
  typename A::Vector curvature;    ///< The smallest of the d eigenvalues over their sum.
  typename A::Vector linearity;    ///< (l1 - l2) / l1
  typename A::Vector planarity;    ///< (l2 - l3) / l1
  typename A::Mask valid;          ///< The point has a normal.
  typename A::Labels counts;       ///< The points in the neighbourhood.

  auto fields() {
    return std::tie(normals, directions, eigenvalues, curvature, linearity, planarity, valid,
                    counts);
  }
};

template <class A>
struct BasicBranches {
  typename A::Labels
      labels;  ///< (n): each point's part, or -1 for a stray. Part 0 has the most points.
  /// Of each part's points alone, so their per-point fields have that many rows.
  std::vector<typename A::Axes> axes;

  auto fields() { return std::tie(labels, axes); }
};

template <class A>
struct BasicAlignment {
  typename A::Matrix transform;  ///< (d + 1, d + 1): takes the source onto the target.
  double rmse = 0;               ///< From each moved point to its nearest target point.
  bool ambiguous = false;        ///< Another pose fits about as well, or none fits.

  auto fields() { return std::tie(transform, rmse, ambiguous); }
};

}  // namespace eigenpca
