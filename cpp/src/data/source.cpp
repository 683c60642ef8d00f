#include "data/source.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "data/sparse_strip.hpp"
#include "kernels/dispatch.hpp"

namespace eigenpca::detail {

namespace {

bool is_integer(Type type) { return !is_single(type) && type != Type::float64; }

const void* skip(const void* data, Index bytes) {
  return data != nullptr ? static_cast<const char*>(data) + bytes : nullptr;
}

std::string describe_column(Index number, Index col, const std::vector<std::string>* names) {
  return names != nullptr ? join("column ", number, " ('", (*names)[col], "')")
                          : join("column ", number);
}

}  // namespace

Source::Source(const DataView& data, WeightView weights, double missing_value, Index first_row)
    : view_(data.sparse != nullptr ? DenseView{nullptr, data.type(), data.rows(), data.cols()}
                                   : data.dense),
      names_(data.names),
      missing_value_(missing_value),
      first_row_(first_row),
      weights_(weights.data) {
  if (data.blocks != nullptr) {
    refuse(
        "This needs all of X in memory, but X is read in blocks. Load it, or a sample of its "
        "rows.");
  }
  if (rows() <= 0 || cols() <= 0) {
    refuse("X is empty: it has 0 ", rows() <= 0 ? "sample(s)" : "feature(s)", " (shape=(", rows(),
           ", ", cols(),
           ")) while a minimum of 1 is required. Pass samples in rows and features "
           "in columns.");
  }
  if (names_ != nullptr && static_cast<Index>(names_->size()) != cols()) {
    refuse("There are ", names_->size(), " feature names for ", cols(),
           " columns. Give one name for each column.");
  }
  if (data.sparse != nullptr) {
    view_.mask = data.sparse->values.mask;
    view_.codes = data.sparse->values.codes;
  }
  inspect_columns();
  if (data.sparse != nullptr) sparse_ = std::make_shared<SparseMatrix>(*data.sparse, missing_value);
  if (weights_ != nullptr) check_weights(weights.size);
  add_up_weights();
}

void Source::inspect_columns() {
  integral_ = true;
  marks_gaps_ = !std::isnan(missing_value_);
  const auto inspect = [this](const auto& part) {
    if (part.type == Type::coded && part.codes == nullptr)
      refuse("X is of Type::coded, but has no table of codes. Give its 256 values in `codes`.");
    integral_ = integral_ && is_integer(part.type);
    marks_gaps_ = marks_gaps_ || part.mask.data != nullptr;
  };
  if (view_.columns == nullptr) return inspect(view_);
  marks_gaps_ = marks_gaps_ || view_.mask.data != nullptr;
  for (Index j = 0; j < cols(); ++j) inspect(view_.columns[stored_column(j)]);
}

void Source::check_weights(Index count) {
  if (count != rows()) {
    refuse("sample_weight has ", count, " entries, but X has ", rows(),
           " rows. Give one weight for each row.");
  }
  heaviest_ = std::numeric_limits<double>::min();
  for (Index i = 0; i < rows(); ++i) {
    if (!(weights_[i] >= 0 && weights_[i] <= 1e100)) {
      refuse("sample_weight is ", weights_[i], " at row ", first_row_ + i,
             ". Weights are counts: each must lie between 0 and 1e100.");
    }
    heaviest_ = std::max(heaviest_, weights_[i]);
  }
}

void Source::add_up_weights() {
  used_rows_ = rows();
  total_weight_ = real(rows());
  if (!weighted()) return;
  total_weight_ = 0;
  double lost = 0;
  for (Index i = 0; i < rows(); ++i) {
    if (weight(i) == 0) {
      --used_rows_;
    } else {
      lost += weights_ != nullptr ? weights_[i * step_] : 1;
      carry(total_weight_, lost);
    }
  }
}

void Source::keep_rows(std::vector<std::uint8_t> flags) {
  kept_ = std::make_shared<std::vector<std::uint8_t>>(std::move(flags));
  add_up_weights();
}

Source Source::every(Index step) const {
  Source sample = *this;
  sample.step_ *= step;
  sample.view_.rows = (rows() + step - 1) / step;
  sample.add_up_weights();
  return sample;
}

Source Source::select(std::shared_ptr<const std::vector<Index>> columns) const {
  Source narrow = *this;
  narrow.view_.cols = static_cast<Index>(columns->size());
  if (selected_ != nullptr) {
    auto stored = std::make_shared<std::vector<Index>>(*columns);
    for (Index& col : *stored) col = stored_column(col);
    columns = std::move(stored);
  }
  narrow.selected_ = std::move(columns);
  if (sparse_ != nullptr)
    narrow.sparse_ = std::make_shared<SparseMatrix>(sparse_->select(narrow.selected_));
  narrow.inspect_columns();
  return narrow;
}

bool Source::prefers_row_major() const {
  if (sparse_ != nullptr && !sparse_->by_rows()) return false;
  return cols() > narrow_width && view_.columns == nullptr &&
         std::abs(view_.col_stride) <= std::abs(view_.row_stride * step_);
}

DenseView Source::block_of(Range rows, Range stored) const {
  DenseView block = view_;
  block.mask.data = skip(view_.mask.data, stored.begin * view_.mask.col_stride);
  if (view_.columns == nullptr) {
    block.data = skip(view_.data, stored.begin * view_.col_stride);
  } else {
    const ColumnView& column = view_.columns[stored.begin];
    const MaskView mask = column.mask.data != nullptr ? column.mask : block.mask;
    block = {column.data, column.type,    0,       0,    column.stride,
             0,           column.swapped, nullptr, mask, column.codes};
  }
  block.rows = rows.size;
  block.cols = stored.size;
  block.row_stride *= step_;
  block.mask.row_stride *= step_;
  block.data = skip(block.data, rows.begin * block.row_stride);
  block.mask.data = skip(block.mask.data, rows.begin * block.mask.row_stride);
  return block;
}

template <class T>
void Source::read(Range rows, Range cols, Affine<T> affine, Mat<T> tile) const {
  if (sparse_ != nullptr) return read_sparse(*sparse_, rows, cols, affine, tile);
  for (Index j = cols.begin; j < cols.end();) {
    Range run{stored_column(j), view_.columns == nullptr && selected_ == nullptr ? cols.size : 1};
    while (view_.columns == nullptr && j + run.size < cols.end() &&
           stored_column(j + run.size) == run.end())
      ++run.size;
    const DenseView block = block_of(rows, run);
    tile_kernels<T>().load(block, as_stored(missing_value_, block.type), affine.from(j),
                           tile.middle_cols(j - cols.begin, run.size));
    j += run.size;
  }
}

template void Source::read(Range, Range, Affine<float>, Mat<float>) const;
template void Source::read(Range, Range, Affine<double>, Mat<double>) const;

std::string Source::describe(Index row, Index col) const {
  col = stored_column(col);
  return join("row ", first_row_ + row * step_, ", ",
              describe_column(first_col_ + col, col, names_));
}

std::string describe_column(Index col, const std::vector<std::string>* names) {
  return describe_column(col, col, names);
}

double as_stored(double value, Type type) {
  if (!is_single(type) || std::isnan(value)) return value;
  auto rounded = static_cast<float>(value);
  if (type == Type::float16) rounded = static_cast<float>(Eigen::half(rounded));
  if (type == Type::bfloat16) rounded = static_cast<float>(Eigen::bfloat16(rounded));
  // A value beyond the type's range must not match its zeros or infinities.
  const bool lost = (rounded == 0) != (value == 0) || std::isinf(rounded) != std::isinf(value);
  return lost ? std::numeric_limits<double>::quiet_NaN() : rounded;
}

}  // namespace eigenpca::detail
