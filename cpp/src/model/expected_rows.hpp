// The last step of Missing::iterative. Filling each gap with its expected value understates the
// spread; the expected scatter also holds each row's conditional covariance (Dempster, Laird and
// Rubin, 1977). This writes that scatter as complete rows, so that the ordinary fit can decompose
// it, with all its rules, solvers and accuracy.
#pragma once

#include "data/source.hpp"
#include "stats/factor_em.hpp"

namespace eigenpca::detail {

/// Rows that the library holds.
struct HeldRows {
  Matrix values;  ///< d x n: one row a column.
  Array weights;  ///< n

  DataView view() const;
  WeightView weight_view() const { return {weights.data(), weights.size()}; }
};

/// How the columns of an Incomplete stand to the d features: feature = mean + deviation * column.
struct Standardization {
  std::vector<Index> varying;  ///< The feature of each column. The others are constant.
  Array mean;                  ///< d
  Array deviation;             ///< One for each column.
};

struct ExpectedRows {
  HeldRows rows;    ///< They have the data's total weight, and its expected scatter.
  Array mean;       ///< d: the expected mean.
  Array deviation;  ///< d: the root of each feature's expected variance, dividing by n.
};

/// `weights` replace those of `data`. The scatter is about the mean if `center`, else about zero.
/// If `wide`, no d x d matrix is formed: the rows have the expected Gram matrix instead. There must
/// then be no more rows than columns.
ExpectedRows expected_rows(Incomplete data, const Array& weights, const Factors& factors,
                           const Standardization& units, bool center, bool wide);

}  // namespace eigenpca::detail
