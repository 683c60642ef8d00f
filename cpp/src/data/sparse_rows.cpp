#include "data/sparse_rows.hpp"

#include <numeric>

#include "base/cost.hpp"
#include "base/errors.hpp"
#include "data/tiles.hpp"

namespace eigenpca::detail {
namespace {

using Format = SparseView::Format;

Index at(const IndexView& indices, Index i) {
  return indices.wide ? static_cast<const std::int64_t*>(indices.data)[i]
                      : static_cast<const std::int32_t*>(indices.data)[i];
}

template <class... Parts>
[[noreturn]] void broken(const Parts&... parts) {
  refuse("The sparse matrix is inconsistent: ", parts..., ". Build it again from its entries.");
}

/// The number of entries, once the arrays are known to cover them.
Index checked_entries(const SparseView& x) {
  Index entries = x.outer.size;
  if (x.format != Format::coo) {
    const Index lines = x.format == Format::csr ? x.rows : x.cols;
    if (x.outer.size != lines + 1) broken("indptr has ", x.outer.size, " entries, not ", lines + 1);
    if (at(x.outer, 0) != 0) broken("indptr starts at ", at(x.outer, 0), ", not at 0");
    for (Index i = 0; i < lines; ++i) {
      if (at(x.outer, i + 1) < at(x.outer, i)) broken("indptr decreases at position ", i + 1);
    }
    entries = at(x.outer, lines);
  }
  if (entries > std::min(x.inner.size, x.values.rows)) {
    broken("it claims ", entries, " entries but has ", x.inner.size, " indices and ", x.values.rows,
           " values");
  }
  return entries;
}

/// Calls visit(entry, row, column) for entries in order, from `entries.begin`. `line` remembers the
/// compressed row or column between calls.
template <class Visit>
void for_entries(const SparseView& x, Range entries, Index& line, const Visit& visit) {
  for (Index e = entries.begin; e < entries.end(); ++e) {
    if (x.format == Format::coo) {
      line = at(x.outer, e);
    } else {
      while (at(x.outer, line + 1) <= e) ++line;
    }
    const Index other = at(x.inner, e);
    visit(e, x.format == Format::csc ? other : line, x.format == Format::csc ? line : other);
  }
}

}  // namespace

SparseRows::SparseRows(const SparseView& view) : starts_(view.rows + 1) {
  if (view.cols > std::numeric_limits<std::int32_t>::max()) {
    refuse("The sparse matrix has ", view.cols,
           " columns, and 2147483647 is the most allowed. "
           "Remove the empty ones.");
  }
  starts_.back() = checked_entries(view);
  if (!borrow(view)) rearrange(view);
}

bool SparseRows::borrow(const SparseView& x) {
  const bool single = x.values.type == Type::float32;
  const Index size = single ? 4 : 8;
  if (x.format != Format::csr || x.inner.wide || !(single || x.values.type == Type::float64) ||
      x.values.row_stride != size || x.values.swapped) {
    return false;
  }
  for (Index i = 0; i < x.rows; ++i) starts_[i] = at(x.outer, i);
  const auto* columns = static_cast<const std::int32_t*>(x.inner.data);
  std::atomic<bool> in_order{true};
  for_parts(x.rows, threads_for(read_seconds(real(entries()), true)), [&](Index, Range rows) {
    unsigned faults = 0;
    for (Index i = rows.begin; i < rows.end(); ++i) {
      const Index first = starts_[i];
      const Index last = starts_[i + 1] - 1;
      if (first <= last && (columns[first] < 0 || columns[last] >= x.cols)) faults = 1;
      for (Index e = first; e < last; ++e) faults |= columns[e] >= columns[e + 1] ? 1U : 0U;
    }
    if (faults != 0) in_order = false;
  });
  csr_ = {starts_.data(), columns, x.values.data, single};
  return in_order;
}

// A counting sort by row, then a sort of each row that needs one.
void SparseRows::rearrange(const SparseView& x) {
  const Index total = entries();
  constexpr Index step = 1 << 15;
  std::fill(starts_.begin(), starts_.end(), 0);
  Index line = 0;
  for_tiles({0, total}, step, [&](Range piece) {
    for_entries(x, piece, line, [&](Index e, Index row, Index col) {
      if (row < 0 || row >= x.rows || col < 0 || col >= x.cols) {
        broken("entry ", e, " has the index (", row, ", ", col, "), outside its shape (", x.rows,
               ", ", x.cols, ")");
      }
      ++starts_[row + 1];
    });
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());

  columns_.resize(total);
  values_.resize(total);
  if (total > 0) {
    std::vector<Index> next = starts_;
    line = 0;
    for_raw_tiles(Source(DataView{x.values}), {0, total}, [&](Range piece, Mat<double> values) {
      for_entries(x, piece, line, [&](Index e, Index row, Index col) {
        columns_[next[row]] = static_cast<std::int32_t>(col);
        values_[next[row]++] = values.data[e - piece.begin];
      });
    });
  }

  Index kept = 0;
  std::vector<std::pair<std::int32_t, double>> row;
  const auto by_column = [](const auto& a, const auto& b) { return a.first < b.first; };
  for (Index i = 0; i < x.rows; ++i) {
    row.clear();
    for (Index e = starts_[i]; e < starts_[i + 1]; ++e) row.emplace_back(columns_[e], values_[e]);
    if (!std::is_sorted(row.begin(), row.end(), by_column))
      std::sort(row.begin(), row.end(), by_column);
    starts_[i] = kept;
    for (const auto& [col, value] : row) {
      if (kept > starts_[i] && columns_[kept - 1] == col) {
        values_[kept - 1] += value;
      } else {
        columns_[kept] = col;
        values_[kept++] = value;
      }
    }
    if (i % 4096 == 0) checkpoint();
  }
  starts_.back() = kept;
  csr_ = {starts_.data(), columns_.data(), values_.data(), false};
}

Range SparseRows::part(Index parts, Index part) const {
  const auto boundary = [&](Index k) -> Index {
    if (k == parts) return static_cast<Index>(starts_.size()) - 1;
    return std::lower_bound(starts_.begin(), starts_.end(), part_of(entries(), parts, k).begin) -
           starts_.begin();
  };
  return {boundary(part), boundary(part + 1) - boundary(part)};
}

Matrix SparseRows::expand_transposed(Range rows, Range cols) const {
  Matrix block = Matrix::Zero(cols.size, rows.size);
  for (Index i = rows.begin; i < rows.end(); ++i) {
    for (Index e = first_entry(csr_, i, cols.begin);
         e < starts_[i + 1] && csr_.columns[e] < cols.end(); ++e) {
      block(csr_.columns[e] - cols.begin, i - rows.begin) = value_at(csr_, e);
    }
  }
  return block;
}

}  // namespace eigenpca::detail
