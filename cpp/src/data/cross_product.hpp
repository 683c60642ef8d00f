#pragma once

#include "data/column_sums.hpp"
#include "data/tiles.hpp"

namespace eigenpca::detail {

enum class Precision : std::uint8_t {
  full,    ///< double throughout
  single,  ///< float tiles, summed into double
  bytes,   ///< float tiles that hold integers up to 255, whose products are then exact
};

/// The lower triangle of A'A, in one threaded pass over tiles. If `sums` is given (for the features
/// side only), the same pass adds up the columns.
Matrix cross_product(const Source& source, const Frame& frame, Side side, Precision precision,
                     ColumnSums* sums = nullptr);

}  // namespace eigenpca::detail
