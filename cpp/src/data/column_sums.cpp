#include "data/column_sums.hpp"

#include "base/cost.hpp"
#include "data/sparse_sums.hpp"
#include "data/tiles.hpp"

namespace eigenpca::detail {
namespace {

template <class T>
void sum_dense(const Source& source, const TypedFrame<T>& frame, Range rows, Range cols,
               bool count_gaps, ColumnSums& sums) {
  const bool by_rows = source.prefers_row_major();
  const Index width = std::min<Index>(cols.size, by_rows ? 1024 : 16);
  const Index height = by_rows ? std::min<Index>(cached_rows(width), 256) : 1024;
  TileReader<T> reader(source, frame);
  TileBuffer<T> buffer;
  for_tiles(rows, height, [&](Range some_rows) {
    for_pieces(cols, width, [&](Range some_cols) {
      reader.read(some_rows, some_cols, buffer.shaped(some_rows.size, some_cols.size, by_rows),
                  sums.from(some_cols.begin, count_gaps));
    });
  });
}

}  // namespace

ColumnSums sum_columns(const Source& source, const Frame& frame, bool count_gaps,
                       Arithmetic arithmetic) {
  if (source.sparse() != nullptr) return sum_sparse_columns(source, frame, count_gaps);
  const Index rows = source.rows();
  const Index cols = source.cols();
  const int threads = threads_for(read_seconds(real(rows) * real(cols), arithmetic));
  const bool split_cols = cols > rows;
  ColumnSums total(cols);
  std::vector<ColumnSums> others(split_cols ? 0 : threads - 1, total);
  with_precision(arithmetic == Arithmetic::float32, [&](auto zero) {
    const auto typed = TypedFrame<decltype(zero)>::borrow(frame);
    for_parts(split_cols ? cols : rows, threads, [&](Index part, Range range) {
      if (split_cols) return sum_dense(source, typed, {0, rows}, range, count_gaps, total);
      sum_dense(source, typed, range, {0, cols}, count_gaps, part == 0 ? total : others[part - 1]);
    });
  });
  for (const ColumnSums& part : others) total.merge(part);
  return total;
}

}  // namespace eigenpca::detail
