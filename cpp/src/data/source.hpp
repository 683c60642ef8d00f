#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/numbers.hpp"
#include "base/parallel.hpp"
#include "data/sparse_matrix.hpp"
#include "kernels/table.hpp"

namespace eigenpca::detail {

/// How far the input's own values were rounded. Model files store these by number.
enum class Storage : std::uint8_t { full, single, integer };

/// The caller's data and row weights, dense or sparse, without a copy. Cheap to copy.
class Source {
 public:
  /// Values equal to `missing_value` are gaps, as are NaN and masked ones. Refuses empty data, data
  /// in blocks, broken sparse indices and bad weights. `first_row` is as in set_origin, and serves
  /// the message about a bad weight too.
  explicit Source(const DataView& data, WeightView weights = {},
                  double missing_value = std::numeric_limits<double>::quiet_NaN(),
                  Index first_row = 0);

  Index rows() const { return view_.rows; }
  Index cols() const { return view_.cols; }
  Type type() const { return view_.type; }
  bool single() const { return is_single(type()); }
  /// Whether every column holds integers or booleans.
  bool integral() const { return integral_; }
  /// False only for integers with no mask and no missing value.
  bool may_have_gaps() const { return !integral_ || marks_gaps_; }
  /// Whether there is a mask or a missing value.
  bool marks_gaps() const { return marks_gaps_; }
  Storage storage() const {
    return integral() ? Storage::integer : single() ? Storage::single : Storage::full;
  }
  const SparseMatrix* sparse() const { return sparse_.get(); }

  bool weighted() const { return weights_ != nullptr || kept_ != nullptr; }
  /// A row's weight over heaviest().
  double weight(Index row) const {
    row *= step_;
    if (kept_ != nullptr && (*kept_)[row] == 0) return 0;
    return weights_ != nullptr ? weights_[row] / heaviest_ : 1;
  }
  /// The caller's own weights for some rows, if there are any.
  WeightView weights(Range rows) const {
    return {weights_ != nullptr ? weights_ + rows.begin : nullptr, rows.size};
  }
  double heaviest() const { return heaviest_; }
  /// The sum of the rows' own weights, and how many of them are not zero.
  double total_weight() const { return total_weight_; }
  Index used_rows() const { return used_rows_; }

  /// Gives weight zero to each row whose flag is zero.
  void keep_rows(std::vector<std::uint8_t> flags);
  /// Rows 0, step, 2 * step, ... of dense data.
  Source every(Index step) const;
  /// Some of the columns, in ascending order. It has no names(), but its messages use them.
  Source select(std::shared_ptr<const std::vector<Index>> columns) const;

  /// The tile layout that this data is read into fastest.
  bool prefers_row_major() const;
  /// tile = affine(those rows and columns), with no weights. Dense data allocates nothing.
  template <class T>
  void read(Range rows, Range cols, Affine<T> affine, Mat<T> tile) const;

  /// The caller's own memory, if it is a plain matrix of T.
  template <class T>
  std::optional<Mat<T>> in_place() const {
    constexpr Index size = sizeof(T);
    const bool by_rows = view_.col_stride == size;
    const Index stride = by_rows ? view_.row_stride : view_.col_stride;
    // A stride shorter than a line is that of a sliding window, which BLAS does not accept.
    const Index length = by_rows ? cols() : rows();
    if (view_.data == nullptr || view_.swapped || step_ != 1 || marks_gaps_ ||
        selected_ != nullptr || type() != (size == 4 ? Type::float32 : Type::float64) ||
        (!by_rows && view_.row_stride != size) || stride < length * size || stride % size != 0 ||
        reinterpret_cast<std::uintptr_t>(view_.data) % size != 0) {
      return std::nullopt;
    }
    return Mat<T>{static_cast<T*>(const_cast<void*>(view_.data)), rows(), cols(), stride / size,
                  by_rows};
  }
  /// Where some rows lie, if they lie together.
  Bytes bytes_of(Range rows) const {
    if (view_.data == nullptr || view_.col_stride <= 0 ||
        view_.row_stride != cols() * view_.col_stride)
      return {};
    return {static_cast<const char*>(view_.data) + rows.begin * view_.row_stride,
            rows.size * view_.row_stride};
  }

  const std::vector<std::string>* names() const { return selected_ == nullptr ? names_ : nullptr; }
  /// Where this block lies in the caller's data, for messages.
  void set_origin(Index first_row, Index first_col) {
    first_row_ = first_row;
    first_col_ = first_col;
  }
  /// "row 7, column 3", as the caller counts them.
  std::string describe(Index row, Index col) const;

 private:
  void inspect_columns();
  void check_weights(Index count);
  void add_up_weights();
  /// The caller's number for a column, within the block.
  Index stored_column(Index col) const { return selected_ != nullptr ? (*selected_)[col] : col; }
  /// Columns of dense data that lie side by side, by their stored numbers. A table's lie alone.
  DenseView block_of(Range rows, Range stored) const;

  DenseView view_;  // of sparse data: its shape and type only
  std::shared_ptr<const SparseMatrix> sparse_;
  std::shared_ptr<const std::vector<Index>> selected_;
  const std::vector<std::string>* names_;
  double missing_value_;
  bool integral_ = false;
  bool marks_gaps_ = false;
  Index first_row_;
  Index first_col_ = 0;
  const double* weights_;
  std::shared_ptr<const std::vector<std::uint8_t>> kept_;
  double heaviest_ = 1;
  double total_weight_ = 0;
  Index used_rows_ = 0;
  Index step_ = 1;
};

/// "column 3", with its name if there are names.
std::string describe_column(Index col, const std::vector<std::string>* names);

/// What `value` became when it was written into an array of this type, as -999.9 does in float32.
double as_stored(double value, Type type);

/// A view of the library's own matrix.
inline DenseView view_of(Mat<double> m) {
  constexpr Index size = sizeof(double);
  return {m.data,
          Type::float64,
          m.rows,
          m.cols,
          m.row_major ? m.stride * size : size,
          m.row_major ? size : m.stride * size};
}

}  // namespace eigenpca::detail
