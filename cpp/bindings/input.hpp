#pragma once

#include <string>
#include <vector>

#include "arrays.hpp"
#include "eigenpca/blocks.hpp"

namespace eigenpca::python {

/// A view of what eigenpca._inputs.read returns, which must outlive it: a 2-D array, or one of the
/// classes of eigenpca._values. Make it with the GIL. Use the view without: blocks take it as
/// needed.
class Input {
 public:
  Input(py::handle values, py::handle names);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() = default;

  const DataView& view() const { return view_; }

 private:
  void view_table(py::handle table);
  void view_sparse(py::handle matrix);
  void view_blocks(py::handle blocks);

  DataView view_;
  SparseView sparse_;
  Blocks blocks_;
  std::vector<ColumnView> columns_;
  std::vector<std::string> names_;
};

/// None, or a contiguous float64 array.
WeightView weight_view(py::handle weights);

/// A count, or None for Blocks::unknown.
Index count_or_unknown(py::handle count);

/// A float32 or float64 array; a 1-D one is a column.
OutputView output_view(py::array& array);

}  // namespace eigenpca::python
