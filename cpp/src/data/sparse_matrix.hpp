#pragma once

#include <memory>
#include <vector>

#include "base/numbers.hpp"
#include "base/parallel.hpp"
#include "kernels/table.hpp"

namespace eigenpca::detail {

/// Any sparse matrix as checked, compressed lines: rows or columns, each with its entries in order.
/// Sorted CSR and CSC stay where they lie; anything else is sorted into a copy of its entries.
/// A Strip reads it. It never changes, and is cheap to copy.
class SparseMatrix {
 public:
  /// Refuses index arrays that are inconsistent or out of range.
  SparseMatrix(const SparseView& view, double missing_value);

  /// Some columns, in ascending order, by their numbers in the view.
  SparseMatrix select(std::shared_ptr<const std::vector<Index>> columns) const;

  /// The columns of the view in which anything is stored, in ascending order.
  std::vector<Index> occupied_columns() const;

  /// Whether the lines are rows.
  bool by_rows() const { return view_.format == SparseView::Format::csr; }
  Index rows() const { return view_.rows; }
  Index cols() const {
    return selected_ != nullptr ? static_cast<Index>(selected_->size()) : view_.cols;
  }
  Index lines() const { return by_rows() ? rows() : cols(); }
  Index line_length() const { return by_rows() ? cols() : rows(); }
  /// How many values are stored, in columns that are selected or not.
  Index entries() const { return entries_; }
  /// The value where nothing is stored: zero, or NaN if zero marks a gap.
  double background() const { return gap_ == 0 ? std::numeric_limits<double>::quiet_NaN() : 0; }

  /// Part `part` of the lines, split so that the parts hold about equally many entries.
  Range part(Index parts, Index part) const;
  /// The first of `lines`, at least one, that hold about `count` entries if each line counts as
  /// `extra` more.
  Range leading(Range lines, Index count, Index extra) const;

 private:
  friend class Strip;

  bool is_sorted() const;
  Index stored_column(Index col) const { return selected_ != nullptr ? (*selected_)[col] : col; }
  /// How many entries come before this line.
  Index start(Index line) const;

  SparseView view_;
  Index entries_;
  double gap_;
  std::shared_ptr<const void> copy_;  // what view_ points to, if that is not the caller's memory
  std::shared_ptr<const std::vector<Index>> selected_;
  /// For selected columns of rows: each stored column's new number, or -1.
  std::shared_ptr<const std::vector<std::int32_t>> renumbered_;
};

}  // namespace eigenpca::detail
