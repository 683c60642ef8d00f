#include "data/gaps.hpp"

#include <cmath>

#include "base/cost.hpp"
#include "base/errors.hpp"
#include "data/tiles.hpp"

namespace eigenpca::detail {
namespace {

/// Calls found(row, column, value) for each value that is not finite.
template <class Found>
void for_unusable(const Source& source, Range rows, const Found& found) {
  if (source.sparse() != nullptr) {
    const Csr& x = source.sparse()->csr();
    for (Index i = rows.begin; i < rows.end(); ++i) {
      for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e) {
        if (!std::isfinite(value_at(x, e))) found(i, x.columns[e], value_at(x, e));
      }
    }
    return;
  }
  for_raw_tiles(source, rows, [&](Range piece, Mat<double> tile) {
    for (Index i = 0; i < tile.rows; ++i) {
      for (Index j = 0; j < tile.cols; ++j) {
        if (!std::isfinite(tile(i, j))) found(piece.begin + i, j, tile(i, j));
      }
    }
  });
}

}  // namespace

void check_values(const Source& source, Range rows, bool allow_nan) {
  if (source.integral()) return;
  for_unusable(source, rows, [&](Index row, Index col, double value) {
    if (std::isinf(value)) {
      refuse("X contains infinity (", value, ") at row ", row, ", ",
             describe_column(col, source.names()),
             ". Replace it with a finite value, or with NaN if it is missing.");
    }
    if (!allow_nan) {
      refuse("X contains NaN at row ", row, ", ", describe_column(col, source.names()),
             ". Remove or fill it. To allow gaps in the data, fit with missing='drop', 'mean', "
             "'zero' or 'iterative'.");
    }
  });
}

std::vector<std::uint8_t> complete_rows(const Source& source) {
  std::vector<std::uint8_t> complete(source.rows(), 1);
  const int threads = threads_for(read_seconds(real(source.rows()) * real(source.cols())));
  for_parts(source.rows(), threads, [&](Index, Range rows) {
    for_unusable(source, rows, [&](Index row, Index, double) { complete[row] = 0; });
  });
  return complete;
}

}  // namespace eigenpca::detail
