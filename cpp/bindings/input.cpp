#include "input.hpp"

#include <pybind11/stl.h>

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

}  // namespace

Input::Input(py::handle values, py::handle names) {
  if (py::isinstance<py::tuple>(values)) {
    const auto parts = py::reinterpret_borrow<py::tuple>(values);
    const auto format = parts[0].cast<std::string>();
    using Format = SparseView::Format;
    sparse_ = {format == "csr"   ? Format::csr
               : format == "csc" ? Format::csc
                                 : Format::coo,
               parts[1].cast<Index>(),
               parts[2].cast<Index>(),
               index_view(parts[3]),
               index_view(parts[4]),
               dense_view(as_array(parts[5]))};
    view_.sparse = &sparse_;
  } else if (py::isinstance<py::list>(values)) {
    DenseView& table = view_.dense;
    table.type = Type::float32;
    for (const py::handle item : values) {
      const DenseView column = dense_view(as_array(item));
      if (column.swapped || (!columns_.empty() && column.rows != table.rows)) {
        throw py::value_error(
            "A table's columns must be equally long, and in this machine's byte order.");
      }
      if (column.type != Type::float32 && column.type != Type::float16) table.type = Type::float64;
      table.rows = column.rows;
      columns_.push_back({column.data, column.type, column.row_stride});
    }
    table.cols = static_cast<Index>(columns_.size());
    table.columns = columns_.data();
  } else {
    view_.dense = dense_view(as_array(values));
  }
  if (!names.is_none()) {
    names_ = names.cast<std::vector<std::string>>();
    view_.names = &names_;
  }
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
