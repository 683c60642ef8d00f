#pragma once

#include <vector>

#include "base/numbers.hpp"
#include "base/parallel.hpp"
#include "kernels/table.hpp"

namespace eigenpca::detail {

/// Any sparse matrix as checked, sorted compressed rows. Floating-point CSR with 32-bit indices in
/// order is read in place; anything else is rearranged into a copy of its non-zeros.
class SparseRows {
 public:
  /// Refuses index arrays that are inconsistent or out of range.
  explicit SparseRows(const SparseView& view);
  SparseRows(const SparseRows&) = delete;
  SparseRows& operator=(const SparseRows&) = delete;
  ~SparseRows() = default;

  const Csr& csr() const { return csr_; }
  Index entries() const { return starts_.back(); }
  /// Part `part` of the rows, split so that the parts hold about equally many entries.
  Range part(Index parts, Index part) const;
  /// The transpose of a small block, with its zeros written out.
  Matrix expand_transposed(Range rows, Range cols) const;

 private:
  bool borrow(const SparseView& view);
  void rearrange(const SparseView& view);

  std::vector<Index> starts_;
  std::vector<std::int32_t> columns_;
  std::vector<double> values_;
  Csr csr_{};
};

inline double value_at(const Csr& x, Index entry) {
  return x.single ? static_cast<const float*>(x.values)[entry]
                  : static_cast<const double*>(x.values)[entry];
}

/// The first entry of `row` whose column is `col` or later.
inline Index first_entry(const Csr& x, Index row, Index col) {
  return std::lower_bound(x.columns + x.starts[row], x.columns + x.starts[row + 1], col) -
         x.columns;
}

}  // namespace eigenpca::detail
