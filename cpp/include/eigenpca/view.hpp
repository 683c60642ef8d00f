// Non-owning descriptions of the caller's memory. They are all that crosses the compiled boundary,
// so the caller may use another Eigen version and other compiler flags than the library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace eigenpca {

using Index = std::ptrdiff_t;

enum class Type : std::uint8_t {
  float64,
  float32,
  float16,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  bfloat16,
  boolean,  ///< A byte that counts as 1 unless it is zero.
  coded     ///< A byte that picks one of 256 values from a table, as in any 8-bit float format.
};

/// Marks gaps: one byte for each value, not zero where the value is missing. Strides are in bytes.
struct MaskView {
  const void* data = nullptr;
  Index row_stride = 0;
  Index col_stride = 0;
};

/// Whether values of this type are floats of 32 bits or fewer.
constexpr bool is_single(Type type) {
  return type == Type::float32 || type == Type::float16 || type == Type::bfloat16 ||
         type == Type::coded;
}

/// One column of a table. The stride is in bytes.
struct ColumnView {
  const void* data = nullptr;
  Type type = Type::float64;
  Index stride = 0;
  bool swapped = false;  ///< These three are as in DenseView.
  MaskView mask = {};
  const float* codes = nullptr;
};

/// A rows x cols array. Strides are in bytes and may be zero or negative; no alignment is needed.
struct DenseView {
  const void* data = nullptr;
  Type type = Type::float64;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;
  /// The values are in the opposite byte order to this machine's.
  bool swapped = false;
  /// If set, `cols` separate columns that stand in for `data` and the strides. `type` is then
  /// float32 if the table counts as single precision, and float64 otherwise.
  const ColumnView* columns = nullptr;
  MaskView mask = {};
  const float* codes = nullptr;  ///< The table of Type::coded.
};

/// A contiguous array of 32-bit or (if `wide`) 64-bit signed integers.
struct IndexView {
  const void* data = nullptr;
  Index size = 0;
  bool wide = false;
};

/// A sparse matrix. Entries may be unsorted, and duplicates are summed.
struct SparseView {
  enum class Format : std::uint8_t { csr, csc, coo };
  Format format = Format::csr;
  Index rows = 0;
  Index cols = 0;
  IndexView outer;   ///< Offsets of each row (csr) or column (csc), or each entry's row (coo).
  IndexView inner;   ///< Each entry's column (csr, coo) or row (csc).
  DenseView values;  ///< One column, with a row for each entry.
};

struct Blocks;

/// Samples in rows and features in columns.
struct DataView {
  DenseView dense;
  const SparseView* sparse = nullptr;               ///< If set, it stands in for `dense`.
  const std::vector<std::string>* names = nullptr;  ///< Optional: one name for each feature.
  /// If set, it stands in for the values of `dense`, which has its shape and type; see blocks.hpp.
  const Blocks* blocks = nullptr;

  Index rows() const { return sparse != nullptr ? sparse->rows : dense.rows; }
  Index cols() const { return sparse != nullptr ? sparse->cols : dense.cols; }
  Type type() const { return sparse != nullptr ? sparse->values.type : dense.type; }
};

/// One weight for each row, or none at all.
struct WeightView {
  const double* data = nullptr;
  Index size = 0;
};

/// A writable array of float (if `single`) or double. Strides are in elements.
struct OutputView {
  void* data = nullptr;
  bool single = false;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;
};

}  // namespace eigenpca
