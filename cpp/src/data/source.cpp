#include "data/source.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {

Source::Source(const DataView& data, WeightView weights)
    : view_(data.sparse != nullptr ? DenseView{nullptr, data.type(), data.rows(), data.cols()}
                                   : data.dense),
      names_(data.names),
      weights_(weights.data) {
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
  if (data.sparse != nullptr) sparse_ = std::make_shared<SparseRows>(*data.sparse);
  if (weights_ != nullptr) {
    if (weights.size != rows()) {
      refuse("sample_weight has ", weights.size, " entries, but X has ", rows(),
             " rows. Give one weight for each row.");
    }
    heaviest_ = std::numeric_limits<double>::min();
    for (Index i = 0; i < rows(); ++i) {
      if (!(weights_[i] >= 0 && weights_[i] <= 1e100)) {
        refuse("sample_weight is ", weights_[i], " at row ", i,
               ". Weights are counts: each must lie between 0 and 1e100.");
      }
      heaviest_ = std::max(heaviest_, weights_[i]);
    }
  }
  add_up_weights();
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

bool Source::prefers_row_major() const {
  return cols() > narrow_width && view_.columns == nullptr &&
         std::abs(view_.col_stride) <= std::abs(view_.row_stride * step_);
}

template <class T>
void Source::read(Range rows, Range cols, Affine<T> affine, Mat<T> tile) const {
  const auto load = tile_kernels<T>().load;
  if (sparse_ != nullptr) {
    const Matrix expanded = sparse_->expand_transposed(rows, cols);
    return load(view_of(mat(expanded).t()), affine.from(cols.begin), tile);
  }
  const auto load_part = [&](const void* data, Type type, Index row_stride, Range part,
                             Index skip) {
    row_stride *= step_;
    const char* first = static_cast<const char*>(data) + rows.begin * row_stride + skip;
    load({first, type, rows.size, part.size, row_stride, view_.col_stride, view_.swapped},
         affine.from(part.begin), tile.middle_cols(part.begin - cols.begin, part.size));
  };
  if (view_.columns == nullptr) {
    return load_part(view_.data, view_.type, view_.row_stride, cols, cols.begin * view_.col_stride);
  }
  for (Index j = cols.begin; j < cols.end(); ++j) {
    const ColumnView& column = view_.columns[j];
    load_part(column.data, column.type, column.stride, {j, 1}, 0);
  }
}

template void Source::read(Range, Range, Affine<float>, Mat<float>) const;
template void Source::read(Range, Range, Affine<double>, Mat<double>) const;

std::string describe_column(Index col, const std::vector<std::string>* names) {
  return names != nullptr ? join("column ", col, " ('", (*names)[col], "')") : join("column ", col);
}

}  // namespace eigenpca::detail
