// What every solver is asked, and what it returns.
#pragma once

#include <cmath>
#include <functional>
#include <memory>

#include "base/numbers.hpp"
#include "eigenpca/options.hpp"

namespace eigenpca::detail {

/// The promised accuracy, from docs/solvers.md. With m_i = share * s_1, where the share is that of
/// the columns that component i draws on:
/// |error in s_i| <= relative * s_i + min(absolute * s_1, local * m_i), and
/// |C v - lambda v| <= residual * lambda_1.
struct Bound {
  double relative;
  double absolute;
  double local;
  double residual;
  /// Singular values below min(absolute_floor * s_1, local_floor * m_i) cannot be told from 0, and
  /// are set to it. Each lies between what rounding leaves and what the bound allows.
  double absolute_floor;
  double local_floor;

  static constexpr Bound for_floats() { return {1e-4, 1e-6, 1e-6, 1e-5, 1.5e-7, 1.5e-7}; }
  /// For doubles of which nothing finer than the covariance is known.
  static constexpr Bound for_sums() { return {1e-8, 1e-7, 1e-7, 1e-8, 8e-8, 8e-8}; }
  static constexpr Bound for_doubles() { return {1e-8, 1e-13, 1e-7, 1e-8, 5e-14, 8e-8}; }

  bool is_for_doubles() const { return residual < for_floats().residual; }
  /// Whether the term in m_i is never the larger, so that a graded solve of the covariance in
  /// double is enough.
  bool is_local() const { return absolute >= local; }

  /// An error in the eigenvalue `value` that uses half of the bound. Rounding may take one half,
  /// and an iteration the other.
  double slack(double value, double top, double share) const {
    const double singular = std::sqrt(std::max(value, 0.0));
    const double error = relative * singular + std::min(absolute, local * share) * std::sqrt(top);
    return error * std::max(error / 2, singular);
  }

  /// The eigenvalue at the floor.
  double floor(double top, double share) const {
    return std::pow(std::min(absolute_floor, local_floor * share), 2) * top;
  }
};

/// The sizes of the columns of Z, which the bound is relative to.
struct ColumnSizes {
  Vector variances;
  Vector shares;           ///< Each column's deviation, over the largest.
  double least_share = 1;  ///< Among those that are not 0.

  ColumnSizes() = default;
  explicit ColumnSizes(const Array& diagonal)
      : variances(diagonal), shares((diagonal / (diagonal.maxCoeff() + 1e-300)).sqrt()) {
    least_share = (shares.array() > 0).select(shares, 1).minCoeff();
  }

  template <class Direction>
  double share_of(const Direction& v) const {
    return std::min(1.0, v.cwiseAbs().dot(shares));
  }
};

struct Request {
  /// Given the largest eigenvalues: how many vectors are wanted, or -1 if that takes more values.
  std::function<Index(const double* values, Index known)> wanted;
  Index expected = 0;       ///< A guess at that number, for choosing a method.
  bool all_values = false;  ///< It will take every eigenvalue.
  Bound bound{};
  double total = 0;      ///< The sum of all eigenvalues.
  Index max_rank = 0;    ///< The rest are zero.
  double threshold = 0;  ///< If above 0, every eigenvalue that passes it is wanted.
  std::shared_ptr<const ColumnSizes> columns = {};

  /// Bound::slack for a value whose direction is not known yet.
  double slack(double value, double top) const {
    return bound.slack(value, top, columns ? columns->least_share : 1);
  }
};

struct Spectrum {
  Vector values;   ///< The largest eigenvalues, descending: at least one for each vector.
  Matrix vectors;  ///< Orthonormal columns: at least as many as were wanted.
  Solver solver = Solver::covariance_eigh;
  double residual = 0;  ///< The largest |C v - lambda v| / lambda_1, measured or from rounding.
  bool exact = true;
  Index rough = 0;  ///< So many of the last values, which nobody wanted, are only estimates.
  /// Each value is accurate relative to the columns that its vector draws on; see graded.hpp.
  bool graded = false;

  bool is_finite() const { return std::isfinite(values.sum() + vectors.sum()); }

  /// How many of the vectors `request` wants.
  Index count(const Request& request) const {
    const Index wanted = request.wanted(values.data(), values.size());
    return wanted < 0 ? vectors.cols() : std::min(wanted, vectors.cols());
  }
};

/// Puts eigenvalues, and the vectors that go with them, in descending order.
void sort_descending(Spectrum& spectrum);

}  // namespace eigenpca::detail
