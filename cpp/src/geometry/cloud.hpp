// The working copy of the caller's points.
#pragma once

#include <cstdint>
#include <vector>

#include "stats/sample.hpp"

namespace eigenpca::detail::geometry {

using Vec3 = Eigen::Vector3d;
using Mat3 = Eigen::Matrix3d;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double pi = 3.14159265358979323846;

/// The points that hold no NaN, as (point - origin) * unit. 2-D points get a third coordinate of
/// zero, so that one body of code serves both dimensions.
struct Cloud : Sample {
  Index total = 0;     ///< The caller's rows, skipped ones included.
  Rows rows;           ///< The caller's row of each point; empty if none was skipped.
  Array weights = {};  ///< How many times each point counts; empty if each counts once.

  bool is_weighted() const { return weights.size() > 0; }
  double weight(Index i) const { return is_weighted() ? weights[i] : 1; }
  double total_weight() const { return is_weighted() ? weights.sum() : real(size()); }
  Index row(Index i) const { return rows.empty() ? i : rows[i]; }
  Vec3 point(Index i) const { return {x(i, 0), x(i, 1), x(i, 2)}; }
  /// A position in the caller's coordinates.
  Vec3 restore(const Vec3& position) const { return origin.head<3>() + position / unit; }

  /// Those points in the same coordinates, as if the caller had passed no others.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it also takes the weights
  Cloud subset(const Rows& points) const;
};

/// Reads values as they are. Refuses infinity, fewer than `least` usable points, and any width but
/// 2 or 3 (or, if `any_width`, no more usable rows than columns).
Cloud read_cloud(const DenseView& points, const char* name, Index least, bool any_width = false);

/// Refuses a vector that does not have `dims` finite coordinates.
Vec3 read_vector(const std::vector<double>& values, Index dims, const char* name);

/// The same for a vector that must not be zero. It comes back with length 1.
Vec3 read_direction(const std::vector<double>& values, Index dims, const char* name);

/// Gives each point the weight of its row, unless there are none. Refuses any that is no count.
void read_weights(const std::vector<double>& weights, Cloud& cloud);

/// Refuses a cloud in which the squared distances between ordinary points would underflow.
void check_range(const Cloud& cloud, const char* name);

/// One flag for each of the caller's rows, set for those points.
std::vector<std::uint8_t> mask_of(const Cloud& cloud, const Rows& points);

}  // namespace eigenpca::detail::geometry
