#pragma once

#include <string>
#include <vector>

#include "arrays.hpp"

namespace eigenpca::python {

/// A view of what eigenpca._inputs.read returns, which must outlive it. `values` is a 2-D array,
/// a list of columns, or a tuple (format, rows, columns, outer, inner, values) for a sparse matrix.
class Input {
 public:
  Input(py::handle values, py::handle names);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() = default;

  const DataView& view() const { return view_; }

 private:
  DataView view_;
  SparseView sparse_;
  std::vector<ColumnView> columns_;
  std::vector<std::string> names_;
};

/// None, or a contiguous float64 array.
WeightView weight_view(py::handle weights);

/// A float32 or float64 array; a 1-D one is a column.
OutputView output_view(py::array& array);

}  // namespace eigenpca::python
