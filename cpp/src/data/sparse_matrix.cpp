#include "data/sparse_matrix.hpp"

#include "base/cost.hpp"
#include "data/source.hpp"
#include "data/sparse_copy.hpp"

namespace eigenpca::detail {
namespace {

using Format = SparseView::Format;

/// The kernels index a line with 32 bits.
constexpr Index longest_line = std::numeric_limits<std::int32_t>::max();

/// The number of entries, once the arrays are known to cover them.
Index checked_entries(const SparseView& x) {
  Index entries = x.outer.size;
  if (x.format != Format::coo) {
    const Index lines = x.format == Format::csr ? x.rows : x.cols;
    if (x.outer.size != lines + 1)
      refuse_inconsistent("indptr has ", x.outer.size, " entries, not ", lines + 1);
    if (index_at(x.outer, 0) != 0)
      refuse_inconsistent("indptr starts at ", index_at(x.outer, 0), ", not at 0");
    for (Index i = 0; i < lines; ++i) {
      if (index_at(x.outer, i + 1) < index_at(x.outer, i))
        refuse_inconsistent("indptr decreases at position ", i + 1);
    }
    entries = index_at(x.outer, lines);
  }
  if (entries > std::min(x.inner.size, x.values.rows)) {
    refuse_inconsistent("it claims ", entries, " entries but has ", x.inner.size, " indices and ",
                        x.values.rows, " values");
  }
  return entries;
}

/// The first of `range` that passes `test`, or its end. All later ones must pass too.
template <class Test>
Index first_where(Range range, const Test& test) {
  while (range.size > 0) {
    const Index half = range.size / 2;
    range = test(range.begin + half) ? Range{range.begin, half}
                                     : Range{range.begin + half + 1, range.size - half - 1};
  }
  return range.begin;
}

}  // namespace

SparseMatrix::SparseMatrix(const SparseView& view, double missing_value)
    : view_(view),
      entries_(checked_entries(view)),
      gap_(as_stored(missing_value, view.values.type)) {
  if (view.cols > longest_line) {
    refuse("The sparse matrix has ", view.cols, " columns, and ", longest_line,
           " is the most allowed. Remove the empty ones.");
  }
  if (view.format != Format::coo && line_length() <= longest_line && is_sorted()) return;
  copy_ = replace_by_sorted_copy(view_, entries_);
  entries_ = view_.inner.size;
}

bool SparseMatrix::is_sorted() const {
  std::atomic<bool> sorted{true};
  const int threads = threads_for(read_seconds(real(entries()), Arithmetic::float32));
  with_indices(view_.inner, [&](const auto* inner) {
    for_parts(lines(), threads, [&](Index, Range some) {
      unsigned faults = 0;
      for (Index line = some.begin; line < some.end(); ++line) {
        const Index first = start(line);
        const Index last = start(line + 1) - 1;
        if (first <= last && (inner[first] < 0 || inner[last] >= line_length())) faults = 1;
        for (Index e = first; e < last; ++e) faults |= inner[e] >= inner[e + 1] ? 1U : 0U;
      }
      if (faults != 0) sorted = false;
    });
  });
  return sorted;
}

SparseMatrix SparseMatrix::select(std::shared_ptr<const std::vector<Index>> columns) const {
  SparseMatrix narrow = *this;
  narrow.selected_ = std::move(columns);
  if (!by_rows()) return narrow;
  const auto numbers = std::make_shared<std::vector<std::int32_t>>(view_.cols, -1);
  for (std::int32_t j = 0; j < narrow.cols(); ++j) (*numbers)[narrow.stored_column(j)] = j;
  narrow.renumbered_ = numbers;
  return narrow;
}

std::vector<Index> SparseMatrix::occupied_columns() const {
  std::vector<std::uint8_t> stored(view_.cols);
  if (by_rows()) {
    with_indices(view_.inner, [&](const auto* inner) {
      std::for_each(inner, inner + entries_, [marks = stored.data()](Index j) { marks[j] = 1; });
    });
  } else {
    for (Index j = 0; j < view_.cols; ++j)
      stored[j] = index_at(view_.outer, j + 1) > index_at(view_.outer, j) ? 1 : 0;
  }
  std::vector<Index> columns;
  for (Index j = 0; j < view_.cols; ++j) {
    if (stored[j] != 0) columns.push_back(j);
  }
  return columns;
}

Index SparseMatrix::start(Index line) const {
  return line == lines() ? entries_ : index_at(view_.outer, by_rows() ? line : stored_column(line));
}

Range SparseMatrix::part(Index parts, Index part) const {
  const auto boundary = [&](Index k) {
    const Index work = part_of(entries() + lines(), parts, k).begin;
    return first_where({0, lines()}, [&](Index line) { return start(line) + line >= work; });
  };
  const Index first = boundary(part);
  return {first, boundary(part + 1) - first};
}

Range SparseMatrix::leading(Range lines, Index count, Index extra) const {
  const Index before = start(lines.begin);
  const Index most = std::min(lines.size, count / std::max<Index>(extra, 1) + 1);
  return {lines.begin, first_where({1, most - 1}, [&](Index size) {
            return start(lines.begin + size) - before + size * extra >= count;
          })};
}

}  // namespace eigenpca::detail
