#pragma once

#include "base/arithmetic.hpp"
#include "data/frame.hpp"
#include "data/source.hpp"

namespace eigenpca::detail {

/// Totals for each column, with weights relative to Source::heaviest().
class ColumnSums {
 public:
  explicit ColumnSums(Index cols) : table_(Table::Zero(cols, 5)) {}

  auto sum() const { return table_.col(0); }
  auto squares() const { return table_.col(1); }
  auto peak() const { return table_.col(2); }
  auto gaps() const { return table_.col(3); }
  auto seen_weight() const { return table_.col(4); }

  Totals from(Index col, bool count_gaps) {
    return {&table_(col, 0), &table_(col, 1), &table_(col, 2),
            count_gaps ? &table_(col, 3) : nullptr, &table_(col, 4)};
  }

  void merge(const ColumnSums& other) {
    table_.leftCols<2>() += other.table_.leftCols<2>();
    table_.col(2) = peak().max(other.peak());
    table_.rightCols<2>() += other.table_.rightCols<2>();
  }

  /// As if each column had been divided by its factor.
  void divide(const Array& factors) {
    table_.col(0) /= factors;
    table_.col(1) /= factors.square();
    table_.col(2) /= factors;
  }

 private:
  using Table = Eigen::Array<double, Eigen::Dynamic, 5>;
  Table table_;
};

/// One pass over the data. The frame's gain must be 1, and its bias 0 if the data is sparse. If
/// `count_gaps`, NaN entries are counted and skipped; if not, and the frame has no fill, they make
/// the sums NaN. Sparse data is always summed in float64.
ColumnSums sum_columns(const Source& source, const Frame& frame, bool count_gaps,
                       Arithmetic arithmetic = Arithmetic::float64);

}  // namespace eigenpca::detail
