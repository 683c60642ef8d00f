#pragma once

#include "data/column_sums.hpp"

namespace eigenpca::detail {

/// sum_columns for sparse data, in time proportional to its entries and columns.
ColumnSums sum_sparse_columns(const Source& source, const Frame& frame, bool count_gaps);

}  // namespace eigenpca::detail
