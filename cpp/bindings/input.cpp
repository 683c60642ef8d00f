#include "input.hpp"

#include <pybind11/stl.h>

#include <tuple>

#include "gil.hpp"

namespace eigenpca::python {
namespace {

py::array as_array(py::handle object) {
  if (!py::isinstance<py::array>(object)) throw py::type_error("Expected a NumPy array.");
  return py::reinterpret_borrow<py::array>(object);
}

template <class T>
bool holds(py::handle object) {
  return py::isinstance<py::array_t<T, py::array::c_style>>(object);
}

IndexView index_view(py::handle object) {
  const bool wide = holds<std::int64_t>(object);
  if (!wide && !holds<std::int32_t>(object))
    throw py::type_error("Sparse indices must be contiguous int32 or int64.");
  return {as_array(object).data(), as_array(object).size(), wide};
}

/// An array, or a _values.Marked.
DenseView marked_view(py::handle values) {
  if (py::isinstance<py::array>(values)) return dense_view(as_array(values));
  DenseView view = dense_view(as_array(values.attr("array")));
  if (const py::object mask = values.attr("mask"); !mask.is_none()) {
    const DenseView flags = dense_view(as_array(mask));
    if (flags.type != Type::boolean || flags.rows != view.rows || flags.cols != view.cols)
      throw py::value_error("A mask must be a boolean array with the shape of its values.");
    view.mask = {flags.data, flags.row_stride, flags.col_stride};
  }
  if (const py::object codes = values.attr("codes"); !codes.is_none()) {
    view.type = Type::coded;
    view.codes = static_cast<const float*>(as_array(codes).data());
  }
  if (values.attr("bfloat16").cast<bool>()) view.type = Type::bfloat16;
  return view;
}

/// `owner` has attributes of these names: a _values.Cut, and a function from bytes to bytes.
Blocks::Cut cut_of(py::handle owner, const char* read, const char* reduce) {
  Blocks::Cut cut;
  if (!owner.attr(read).is_none()) {
    cut.read = [=](const Blocks::Visit& visit) {
      with_gil([&] {
        for (const py::handle values : owner.attr(read)()) {
          const Input block(values, Py_None);
          without_gil([&] { visit(block.view()); });
          if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        }
      });
    };
  }
  if (!owner.attr(reduce).is_none()) {
    cut.reduce = [=](const std::string& job) {
      return with_gil([&] { return owner.attr(reduce)(py::bytes(job)).cast<std::string>(); });
    };
  }
  return cut;
}

}  // namespace

Input::Input(py::handle values, py::handle names) {
  const auto kind =
      py::isinstance<py::array>(values) ? "" : values.attr("kind").cast<std::string>();
  if (kind == "table") {
    view_table(values);
  } else if (kind == "sparse") {
    view_sparse(values);
  } else if (kind == "blocks") {
    view_blocks(values);
  } else {
    view_.dense = marked_view(values);
  }
  if (!names.is_none()) {
    names_ = names.cast<std::vector<std::string>>();
    view_.names = &names_;
  }
}

void Input::view_table(py::handle table) {
  DenseView& view = view_.dense;
  std::tie(view.rows, view.cols) = table.attr("shape").cast<std::pair<Index, Index>>();
  view.type = Type::float32;
  for (const py::handle item : table.attr("columns")) {
    const DenseView column = marked_view(item);
    if (column.rows != view.rows) throw py::value_error("A table's columns must be equally long.");
    if (!is_single(column.type)) view.type = Type::float64;
    columns_.push_back(
        {column.data, column.type, column.row_stride, column.swapped, column.mask, column.codes});
  }
  view.columns = columns_.data();
}

void Input::view_sparse(py::handle matrix) {
  using Format = SparseView::Format;
  const auto format = matrix.attr("format").cast<std::string>();
  sparse_.format = format == "csr" ? Format::csr : format == "csc" ? Format::csc : Format::coo;
  std::tie(sparse_.rows, sparse_.cols) = matrix.attr("shape").cast<std::pair<Index, Index>>();
  sparse_.outer = index_view(matrix.attr("outer"));
  sparse_.inner = index_view(matrix.attr("inner"));
  sparse_.values = marked_view(matrix.attr("values"));
  view_.sparse = &sparse_;
}

void Input::view_blocks(py::handle blocks) {
  const Input sample(blocks.attr("sample"), Py_None);
  blocks_.rows = count_or_unknown(blocks.attr("rows"));
  blocks_.cols = blocks.attr("cols").cast<Index>();
  blocks_.type = sample.view().type();
  blocks_.sparse = sample.view().sparse != nullptr;
  blocks_.entries = count_or_unknown(blocks.attr("entries"));
  blocks_.by_rows = cut_of(blocks, "by_rows", "reduce_rows");
  blocks_.by_columns = cut_of(blocks, "by_columns", "reduce_columns");
  view_ = view_of(blocks_);
}

Index count_or_unknown(py::handle count) {
  return count.is_none() ? Blocks::unknown : count.cast<Index>();
}

WeightView weight_view(py::handle weights) {
  if (weights.is_none()) return {};
  if (!holds<double>(weights)) throw py::type_error("Weights must be a contiguous float64 array.");
  return {static_cast<const double*>(as_array(weights).data()), as_array(weights).size()};
}

OutputView output_view(py::array& array) {
  const DenseView view = dense_view(array);
  const Index size = array.itemsize();
  if ((view.type != Type::float64 && view.type != Type::float32) || view.swapped ||
      (array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) == 0) {
    throw py::type_error("out has type " + std::string(py::str(array.dtype())) +
                         ". Pass an aligned float64 or float32 array.");
  }
  if (!array.writeable()) throw py::value_error("out is read-only. Pass a writable array.");
  return {array.mutable_data(),   view.type == Type::float32, view.rows, view.cols,
          view.row_stride / size, view.col_stride / size};
}

}  // namespace eigenpca::python
