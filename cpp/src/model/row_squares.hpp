// The sums of squares that T-squared, Q, the reconstruction error and the likelihood are made of.
#pragma once

#include "model/rows.hpp"

namespace eigenpca::detail {

/// |scores * along|^2 + |residual * across|^2, for a row as Projection::frame reads it.
struct SquaresOf {
  Array along;   ///< k, or empty for zeros.
  Array across;  ///< d, or empty for zeros. If they differ, or `unclipped`, `along` is empty.
  /// The residual is that of the row as it was before clipping.
  bool unclipped = false;
  /// The sum is -2 log-likelihood but for a constant, and is to be that of the observed values.
  bool observed = false;
};

/// One sum for each row. On sparse data it costs entries * k, and d * k more for each row that has
/// gaps to condition on, or lies almost in the components' span.
Vector row_squares(const Model& model, const Source& source, Missing policy,
                   const SquaresOf& terms);

}  // namespace eigenpca::detail
