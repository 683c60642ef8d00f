#include "data/sparse_copy.hpp"

#include <numeric>

#include "data/sparse_strip.hpp"

namespace eigenpca::detail {
namespace {

using Format = SparseView::Format;

/// Entries between two checkpoints: about a millisecond's work.
constexpr Index batch = 1 << 15;

/// V is double, or std::uint64_t for the 64-bit integers that a double would round.
template <class V>
struct SortedRows {
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> columns;
  std::vector<V> values;
};

/// Calls visit(entry, row, column) for entries in order, from `entries.begin`. `line` remembers the
/// compressed row or column between calls.
template <class Visit>
void for_places(const SparseView& x, Range entries, Index& line, const Visit& visit) {
  for (Index e = entries.begin; e < entries.end(); ++e) {
    if (x.format == Format::coo) {
      line = index_at(x.outer, e);
    } else {
      while (index_at(x.outer, line + 1) <= e) ++line;
    }
    const Index other = index_at(x.inner, e);
    visit(e, x.format == Format::csc ? other : line, x.format == Format::csc ? line : other);
  }
}

std::vector<std::int64_t> row_starts(const SparseView& x, Index entries) {
  std::vector<std::int64_t> starts(x.rows + 1);
  Index line = 0;
  for_tiles({0, entries}, batch, [&](Range piece) {
    for_places(x, piece, line, [&](Index e, Index row, Index col) {
      if (row < 0 || row >= x.rows || col < 0 || col >= x.cols) {
        refuse_inconsistent("entry ", e, " has the index (", row, ", ", col,
                            "), outside its shape (", x.rows, ", ", x.cols, ")");
      }
      ++starts[row + 1];
    });
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

void read_values(const DenseView& values, double* out) {
  decode_values(values, std::numeric_limits<double>::quiet_NaN(), out);
}

void read_values(const DenseView& values, std::uint64_t* out) {
  for (Index e = 0; e < values.rows; ++e) {
    auto* bytes = reinterpret_cast<char*>(out + e);
    std::memcpy(bytes, static_cast<const char*>(values.data) + e * values.row_stride, sizeof *out);
    if (values.swapped) std::reverse(bytes, bytes + sizeof *out);
  }
}

/// A counting sort.
template <class V>
SortedRows<V> group_by_row(const SparseView& x, Index entries) {
  SortedRows<V> rows{row_starts(x, entries), std::vector<std::int32_t>(entries),
                     std::vector<V>(entries)};
  std::vector<std::int64_t> next = rows.starts;
  std::vector<V> values(std::min(batch, entries));
  Index line = 0;
  for_tiles({0, entries}, batch, [&](Range piece) {
    read_values(values_in(x.values, piece), values.data());
    for_places(x, piece, line, [&](Index e, Index row, Index col) {
      rows.columns[next[row]] = static_cast<std::int32_t>(col);
      rows.values[next[row]++] = values[e - piece.begin];
    });
  });
  return rows;
}

template <class V>
void sort_and_merge(SortedRows<V>& rows, bool boolean) {
  Index kept = 0;
  std::vector<std::pair<std::int32_t, V>> row;
  const auto by_column = [](const auto& a, const auto& b) { return a.first < b.first; };
  for_tiles({0, static_cast<Index>(rows.starts.size()) - 1}, 4096, [&](Range piece) {
    for (Index i = piece.begin; i < piece.end(); ++i) {
      row.clear();
      for (Index e = rows.starts[i]; e < rows.starts[i + 1]; ++e)
        row.emplace_back(rows.columns[e], rows.values[e]);
      if (!std::is_sorted(row.begin(), row.end(), by_column))
        std::sort(row.begin(), row.end(), by_column);
      rows.starts[i] = kept;
      for (const auto& [col, value] : row) {
        if (kept > rows.starts[i] && rows.columns[kept - 1] == col) {
          V& sum = rows.values[kept - 1];
          sum += value;
          if (boolean && sum > 1) sum = 1;
        } else {
          rows.columns[kept] = col;
          rows.values[kept++] = value;
        }
      }
    }
  });
  rows.starts.back() = kept;
}

template <class V>
std::shared_ptr<const void> replace(SparseView& x, Index entries, Type type) {
  const auto rows = std::make_shared<SortedRows<V>>(group_by_row<V>(x, entries));
  sort_and_merge(*rows, x.values.type == Type::boolean);
  const Index kept = rows->starts.back();
  x.format = Format::csr;
  x.outer = {rows->starts.data(), x.rows + 1, true};
  x.inner = {rows->columns.data(), kept, false};
  x.values = {rows->values.data(), type, kept, 1, sizeof(V), sizeof(V)};
  return rows;
}

}  // namespace

std::shared_ptr<const void> replace_by_sorted_copy(SparseView& x, Index entries) {
  return is_long_integer(x.values.type) && x.values.mask.data == nullptr
             ? replace<std::uint64_t>(x, entries, x.values.type)
             : replace<double>(x, entries, Type::float64);
}

}  // namespace eigenpca::detail
