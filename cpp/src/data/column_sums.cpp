#include "data/column_sums.hpp"

#include "base/cost.hpp"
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

void sum_sparse(const Source& source, const Frame& frame, Range rows, bool count_gaps,
                ColumnSums& sums) {
  // Everything that an entry touches is in one cache line.
  struct Column {
    double unit, shift, sum, squares, peak, weight, count, unused;
  };
  std::vector<Column> columns(source.cols());
  for (Index j = 0; j < source.cols(); ++j)
    columns[j] = {frame.unit[j], frame.shift[j], 0, 0, 0, 0, 0, 0};
  const Totals out = sums.from(0, true);
  const Csr x = source.sparse()->csr();
  double total = 0;
  double used = 0;
  for_tiles(rows, 4096, [&](Range piece) {
    for (Index i = piece.begin; i < piece.end(); ++i) {
      const double w = source.weight(i);
      if (w == 0) continue;
      total += w;
      used += 1;
      for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e) {
        const Index j = x.columns[e];
        Column& c = columns[j];
        double z = value_at(x, e) * c.unit - c.shift;
        if (std::isnan(z) && count_gaps) {
          out.gaps[j] += 1;
          out.gap_weight[j] += w;
          z = 0;
        } else if (std::isnan(z) && frame.fill.size() > 0) {
          z = frame.fill[j];
        }
        c.sum += w * z;
        c.squares += w * z * z;
        c.peak = std::max(c.peak, std::abs(z));
        c.weight += w;
        c.count += 1;
      }
    }
  });
  for (Index j = 0; j < source.cols(); ++j) {
    const Column& c = columns[j];
    const double zeros = c.count == used ? 0 : std::max(total - c.weight, 0.0);
    out.sum[j] = c.sum - zeros * c.shift;
    out.squares[j] = c.squares + zeros * c.shift * c.shift;
    out.peak[j] = std::max(c.peak, zeros > 0 ? std::abs(c.shift) : 0);
  }
}

}  // namespace

ColumnSums sum_columns(const Source& source, const Frame& frame, bool count_gaps, bool single) {
  const Index rows = source.rows();
  const Index cols = source.cols();
  const SparseRows* sparse = source.sparse();
  const int threads = threads_for(read_seconds(
      sparse != nullptr ? 3 * real(sparse->entries()) : real(rows) * real(cols), single));
  const bool split_cols = sparse == nullptr && cols > rows;
  ColumnSums total(cols);
  std::vector<ColumnSums> others(split_cols ? 0 : threads - 1, total);
  const auto sums_of = [&](Index part) -> ColumnSums& {
    return part == 0 || split_cols ? total : others[part - 1];
  };
  if (sparse != nullptr) {
    parallel_for(threads, threads, [&](Index part) {
      sum_sparse(source, frame, sparse->part(threads, part), count_gaps, sums_of(part));
    });
  } else {
    with_precision(single, [&](auto zero) {
      const TypedFrame<decltype(zero)> typed(frame);
      for_parts(split_cols ? cols : rows, threads, [&](Index part, Range range) {
        if (split_cols) return sum_dense(source, typed, {0, rows}, range, count_gaps, total);
        sum_dense(source, typed, range, {0, cols}, count_gaps, sums_of(part));
      });
    });
  }
  for (const ColumnSums& part : others) total.merge(part);
  return total;
}

}  // namespace eigenpca::detail
