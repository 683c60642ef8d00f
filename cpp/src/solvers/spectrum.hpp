// What every solver is asked, and what it returns.
#pragma once

#include <cmath>
#include <functional>

#include "base/numbers.hpp"
#include "eigenpca/options.hpp"

namespace eigenpca::detail {

/// The promised accuracy: |error in s_i| <= relative * s_i + absolute * s_1 for singular values,
/// and |C v - lambda v| <= residual * lambda_1.
struct Bound {
  double relative;
  double absolute;
  double residual;
  double floor;  ///< Singular values below floor * s_1 cannot be told from 0, and are set to it.

  /// `one_pass` data cannot be read again, so nothing finer than its covariance is known.
  static Bound of(bool single, bool one_pass) {
    if (single) return {1e-4, 1e-6, 1e-5, 1.5e-7};
    return one_pass ? Bound{1e-8, 1e-7, 1e-8, 8e-8} : Bound{1e-8, 1e-13, 1e-8, 5e-14};
  }

  /// An error in the eigenvalue `value` that uses half of the bound. Rounding may take one half,
  /// and an iteration the other.
  double slack(double value, double top) const {
    const double singular = std::sqrt(std::max(value, 0.0));
    const double error = relative * singular + absolute * std::sqrt(top);
    return error * std::max(error / 2, singular);
  }
};

struct Request {
  /// Given the largest eigenvalues: how many vectors are wanted, or -1 if that takes more values.
  std::function<Index(const double* values, Index known)> wanted;
  Index expected = 0;       ///< A guess at that number, for choosing a method.
  bool all_values = false;  ///< It will take every eigenvalue.
  Bound bound{};
  double total = 0;  ///< The sum of all eigenvalues.
};

struct Spectrum {
  Vector values;   ///< The largest eigenvalues, descending: at least one for each vector.
  Matrix vectors;  ///< Orthonormal columns: at least as many as were wanted.
  Solver solver = Solver::covariance_eigh;
  double residual = 0;  ///< The largest |C v - lambda v| / lambda_1, measured or estimated.
  bool exact = true;

  bool is_finite() const { return std::isfinite(values.sum() + vectors.sum()); }

  /// How many of the vectors `request` wants.
  Index count(const Request& request) const {
    const Index wanted = request.wanted(values.data(), values.size());
    return wanted < 0 ? vectors.cols() : std::min(wanted, vectors.cols());
  }
};

}  // namespace eigenpca::detail
