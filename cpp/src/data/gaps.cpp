#include "data/gaps.hpp"

#include <cmath>

#include "base/cost.hpp"
#include "base/errors.hpp"
#include "data/sparse_strip.hpp"
#include "data/tiles.hpp"

namespace eigenpca::detail {
namespace {

std::vector<std::uint8_t> columns_that_count(Index cols, const std::vector<Index>& ignored) {
  std::vector<std::uint8_t> counts(cols, 1);
  for (const Index j : ignored) counts[j] = 0;
  return counts;
}

/// Calls visit(row, column, value) for each value of these rows that is not finite, row by row.
template <class Visit>
void for_unusable(const Source& source, Range rows, const Visit& visit) {
  for_raw_tiles(source, rows, [&](Range piece, Mat<double> tile) {
    for (Index i = 0; i < tile.rows; ++i) {
      for (Index j = 0; j < tile.cols; ++j) {
        if (!std::isfinite(tile(i, j))) visit(piece.begin + i, j, tile(i, j));
      }
    }
  });
}

/// Calls visit(row, column, value) for each entry of these rows, in the order of storage.
template <class Visit>
void for_entries(const SparseMatrix& x, Range rows, const Visit& visit) {
  const Range cols{0, x.cols()};
  Strip strip(x);
  strip.for_each(x.by_rows() ? rows : cols, x.by_rows() ? cols : rows, {}, [&] {
    strip.decode();
    strip.visit(visit);
  });
}

[[noreturn]] void refuse_value(const Source& source, Index row, Index col, double value) {
  if (std::isinf(value)) {
    refuse("X contains infinity (", value, ") at ", source.describe(row, col),
           ". Replace it with a finite value, or with NaN if it is missing.");
  }
  refuse("X contains NaN at ", source.describe(row, col),
         source.marks_gaps() ? ", or a value marked as missing" : "",
         ". Remove or fill it. To allow gaps in the data, fit with missing='drop', 'mean', "
         "'zero' or 'iterative'.");
}

}  // namespace

void check_values(const Source& source, Range rows, bool allow_gaps,
                  const std::vector<Index>& ignored_columns) {
  if (!source.may_have_gaps() || (allow_gaps && source.integral())) return;
  const std::vector<std::uint8_t> counts = columns_that_count(source.cols(), ignored_columns);
  const auto is_refused = [&](Index col, double value) {
    return !std::isfinite(value) && counts[col] != 0 && (std::isinf(value) || !allow_gaps);
  };
  const SparseMatrix* sparse = source.sparse();
  if (sparse != nullptr && (allow_gaps || sparse->background() == 0)) {
    // Columns do not come in the order of the rows, so this only finds the row to look at.
    Index first = rows.end();
    for_entries(*sparse, rows, [&](Index row, Index col, double value) {
      if (is_refused(col, value)) first = std::min(first, row);
    });
    if (first == rows.end()) return;
    rows = {first, 1};
  }
  for_unusable(source, rows, [&](Index row, Index col, double value) {
    if (is_refused(col, value)) refuse_value(source, row, col, value);
  });
}

std::vector<std::uint8_t> complete_rows(const Source& source,
                                        const std::vector<Index>& ignored_columns) {
  std::vector<std::uint8_t> complete(source.rows(), 1);
  if (!source.may_have_gaps()) return complete;
  const std::vector<std::uint8_t> counts = columns_that_count(source.cols(), ignored_columns);
  const auto inspect = [&](Index row, Index col, double value) {
    if (!std::isfinite(value) && counts[col] != 0) complete[row] = 0;
  };
  const SparseMatrix* sparse = source.sparse();
  if (sparse == nullptr) {
    const int threads = threads_for(read_seconds(real(source.rows()) * real(source.cols())));
    for_parts(source.rows(), threads,
              [&](Index, Range rows) { for_unusable(source, rows, inspect); });
  } else if (sparse->background() == 0) {
    for_entries(*sparse, {0, source.rows()}, inspect);
  } else {
    std::vector<Index> absent(source.rows(),
                              source.cols() - static_cast<Index>(ignored_columns.size()));
    for_entries(*sparse, {0, source.rows()}, [&](Index row, Index col, double value) {
      if (std::isfinite(value)) absent[row] -= counts[col];
    });
    for (Index i = 0; i < source.rows(); ++i) complete[i] = absent[i] == 0 ? 1 : 0;
  }
  return complete;
}

}  // namespace eigenpca::detail
