// The distribution of a row's gaps, given the rest of the row, under the model's Spread.
#pragma once

#include <optional>
#include <vector>

#include "model/spread.hpp"

namespace eigenpca::detail {

/// Any number of threads may share one. The model must outlive it.
class Conditional {
 public:
  explicit Conditional(const Model& model);

  /// Replaces each NaN in a centred, scaled row of d values by its expected value. Returns what the
  /// log-likelihood of the observed values exceeds that of the filled row by, in the input's units.
  double fill(double* row) const;

 private:
  using Row = Eigen::Map<Vector>;
  /// Both fill the gaps, which hold zeros, and return the log-determinant of their block of the
  /// precision matrix times least_^2. The first gives up where cancellation would spoil it.
  std::optional<double> by_precision(Row z, const std::vector<Index>& gaps) const;
  double by_least_squares(Row z, const std::vector<Index>& gaps) const;

  const Model& model_;
  double least_;   // the smallest deviation in any direction
  bool complete_;  // the components span every direction
  Array stretch_;  // k: each component's deviation, over least_
  // k x d. The precision matrix times least_^2 is B'B if complete_, and otherwise I - B'B.
  Matrix shrunk_;
};

}  // namespace eigenpca::detail
