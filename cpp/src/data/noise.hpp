#pragma once

#include "base/numbers.hpp"

namespace eigenpca::detail {

/// How far cheap arithmetic has moved A'A. Both kinds of error are random by construction, and
/// their sizes come from the pass that made it. A product in double has neither.
struct Noise {
  using Variances = Eigen::ArrayXXd;
  /// The variance of an entry's rounding in the run of rows where it was largest; and its mean,
  /// times how far the loudest run's total was above the mean one's.
  enum Kind : std::uint8_t { largest, typical };
  /// A row for each column of A, and a column for each Kind. Empty if nothing was rounded to 16
  /// bits.
  Variances variance;
  /// The deviation of the error that float sums left in entry (i, j), over |a_i| * |a_j|.
  double relative = 0;

  bool any() const { return relative > 0; }

  /// Follows a change of A to A * diag(factors).
  void scale(const Array& factors) {
    if (variance.size() > 0) variance.colwise() *= factors.square().eval();
  }

  /// Covers the rows of another part of A too.
  void merge(const Noise& other) {
    relative = std::max(relative, other.relative);
    if (other.variance.size() > 0)
      variance = variance.size() > 0 ? Variances(variance.max(other.variance)) : other.variance;
  }
};

/// The lower triangle of A'A.
struct Cross {
  Matrix matrix;
  Noise noise;
};

}  // namespace eigenpca::detail
