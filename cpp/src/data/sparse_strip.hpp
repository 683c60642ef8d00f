// Sparse data is read a few lines at a time, into memory that stays in cache.
#pragma once

#include <cmath>

#include "data/frame.hpp"
#include "data/source.hpp"

namespace eigenpca::detail {

/// Consecutive lines of a SparseMatrix, as the kernels' Csr. It points into the matrix for as long
/// as nothing has to change, and reuses its own memory. One for each thread.
class Strip {
 public:
  explicit Strip(const SparseMatrix& matrix) : matrix_(matrix) {}

  /// Takes the entries of `lines` whose places along the line lie in `span`.
  void load(Range lines, Range span);
  /// The same, as rows and columns.
  void load_block(Range rows, Range cols) {
    matrix_.by_rows() ? load(rows, cols) : load(cols, rows);
  }

  /// Calls use() with each strip of these lines and this span loaded. The strips leave room for the
  /// zeros of the `full` columns.
  void for_each(Range lines, Range span, const std::vector<Index>& full, FunctionRef<void()> use);

  Range lines() const { return lines_; }
  Index entries() const { return starts_[lines_.size]; }

  /// Makes the values doubles, with NaN for a gap. The four steps below need it.
  void decode();
  /// Stores the zeros of the `full` columns, which ascend, and drops the rows that have no weight.
  void complete(const Source& source, const std::vector<Index>& full);
  /// Replaces each value by its y, as in Affine, less its column's `base` if that is given.
  template <class T>
  void centre(const Affine<T>& affine, const double* base = nullptr);
  /// Counts the places from the start of the span. Only csr() may follow.
  void rebase();
  /// Turns columns into the rows of their span.
  void transpose();
  /// Calls visit(row, column, value) for each entry. The value may be changed.
  template <class Visit>
  void visit(const Visit& visit) {
    for_entries([&](Index row, Index col, Index e) { visit(row, col, values_[e]); });
  }

  /// The strip, for arithmetic in T. It is valid until the next step.
  template <class T>
  Csr csr();

 private:
  template <class Visit>
  void for_entries(const Visit& visit) const {
    const auto run = [&](auto by_rows) {
      for (Index line = lines_.begin; line < lines_.end(); ++line) {
        const Index* start = &starts_[line - lines_.begin];
        for (Index e = start[0], end = start[1]; e < end; ++e)
          by_rows ? visit(line, Index{inner_[e]}, e) : visit(Index{inner_[e]}, line, e);
      }
    };
    by_rows_ ? run(std::true_type()) : run(std::false_type());
  }

  void load_whole();
  void load_part_of_column();
  /// Takes consecutive entries of the matrix, from this one on.
  void point_at(Index first);
  void load_picked();
  void pack_picked();
  void adopt_spares();

  const SparseMatrix& matrix_;
  Range lines_, span_;
  bool by_rows_ = true;
  bool decoded_ = false;
  bool has_remainders_ = false;
  const std::int32_t* inner_ = nullptr;
  DenseView stored_;  // the values before they are decoded

  // These only grow, so their sizes mean nothing.
  std::vector<Index> starts_, spare_starts_, picked_;
  std::vector<std::int32_t> own_inner_, spare_inner_;
  std::vector<double> values_, spare_values_;
  std::vector<double> remainders_, spare_remainders_;  // what doubles lose of 64-bit integers
  std::vector<float> floats_;
  std::vector<char> packed_, packed_mask_;
};

/// The y of Affine for the value x + remainder of column j.
template <class T>
EIGENPCA_INLINE double centred(const Affine<T>& f, Index j, double x, double remainder = 0) {
  double y = x * f.unit[j] - f.shift[j];
  if (remainder != 0) y += remainder * f.unit[j];
  if (!std::isfinite(y)) {
    if (std::isinf(y) || f.fill == nullptr) return y;
    y = f.unit[j] == 0 ? 0 : f.fill[j];
  }
  if (f.low != nullptr) y = std::min<double>(std::max<double>(y, f.low[j]), f.high[j]);
  return y;
}

/// How many threads are worth a pass over the entries, if each keeps totals for every column.
int threads_for_totals(const SparseMatrix& matrix);

/// Source::read for sparse data.
template <class T>
void read_sparse(const SparseMatrix& matrix, Range rows, Range cols, const Affine<T>& affine,
                 Mat<T> tile);

inline bool is_long_integer(Type type) { return type == Type::int64 || type == Type::uint64; }

/// Some rows of the one column in which a SparseView holds its values.
DenseView values_in(DenseView values, Range entries);

/// Converts such a column. Values that are masked, or equal to `gap`, become NaN.
template <class T>
void decode_values(const DenseView& values, double gap, T* out);

}  // namespace eigenpca::detail
