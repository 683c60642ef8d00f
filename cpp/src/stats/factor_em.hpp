// Factor analysis of data with gaps, by the EM algorithm (Rubin and Thayer, 1982).
//
// A row is mean + W * t + noise, where t is standard normal and each column's noise has a variance
// of its own. So, unlike probabilistic PCA, the model does not depend on the columns' units. The
// gaps are integrated out, not filled, so a column that is mostly empty settles as fast as any.
#pragma once

#include "base/function_ref.hpp"
#include "base/numbers.hpp"

namespace eigenpca::detail {

/// n rows of d columns, whose observed values have about mean 0 and variance 1.
struct Incomplete {
  Incomplete(Matrix by_column, Array counts);

  Matrix values;   ///< d x n: one row a column, with NaN at the gaps.
  Array weights;   ///< n counts.
  Array observed;  ///< d: the weight of each column's observed values,
  Array squares;   ///< and their weighted sum of squares.
};

/// The parameters with r factors. They are one matrix, so that a step can be extrapolated.
struct Factors {
  /// (r + 2) x d: each column's r loadings, its mean, and the logarithm of its noise variance.
  Matrix table;

  Index rank() const { return table.rows() - 2; }
  auto loadings() const { return table.topRows(rank()); }
  auto mean() const { return table.row(rank()).transpose(); }
  /// Kept above a floor, under which the normal equations would be mostly rounding.
  Array noise() const;
};

struct EmRound {
  Factors next;
  double log_likelihood;  ///< Of the observed values, before the round, up to a constant.
};

/// It costs about 2 * n * d * r^2 operations, and holds d * r^2 numbers.
EmRound em_round(const Incomplete& data, const Factors& factors);

/// Calls use(row, mean, covariance) with the distribution of each row's factors, given what was
/// observed of it. The calls come in order, on this thread.
void for_posteriors(const Incomplete& data, const Factors& factors,
                    FunctionRef<void(Index, const Vector&, const Matrix&)> use);

}  // namespace eigenpca::detail
