#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/numbers.hpp"
#include "base/parallel.hpp"
#include "data/sparse_rows.hpp"
#include "kernels/table.hpp"

namespace eigenpca::detail {

/// How far the input's own values were rounded. Model files store these by number.
enum class Storage : std::uint8_t { full, single, integer };

/// The caller's data and row weights, dense or sparse, without a copy. Cheap to copy.
class Source {
 public:
  /// Refuses empty data, broken sparse indices and bad weights.
  explicit Source(const DataView& data, WeightView weights = {});

  Index rows() const { return view_.rows; }
  Index cols() const { return view_.cols; }
  Type type() const { return view_.type; }
  /// float32 or float16.
  bool single() const { return type() == Type::float32 || type() == Type::float16; }
  bool integral() const { return !single() && type() != Type::float64; }
  Storage storage() const {
    return single() ? Storage::single : integral() ? Storage::integer : Storage::full;
  }
  const SparseRows* sparse() const { return sparse_.get(); }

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
    if (view_.data == nullptr || view_.swapped || step_ != 1 ||
        type() != (size == 4 ? Type::float32 : Type::float64) ||
        (!by_rows && view_.row_stride != size) || stride <= 0 || stride % size != 0 ||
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

  const std::vector<std::string>* names() const { return names_; }

 private:
  void add_up_weights();

  DenseView view_;  // of sparse data: its shape and type only
  std::shared_ptr<const SparseRows> sparse_;
  const std::vector<std::string>* names_;
  const double* weights_;
  std::shared_ptr<const std::vector<std::uint8_t>> kept_;
  double heaviest_ = 1;
  double total_weight_ = 0;
  Index used_rows_ = 0;
  Index step_ = 1;
};

/// "column 3", with its name if there are names.
std::string describe_column(Index col, const std::vector<std::string>* names);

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
