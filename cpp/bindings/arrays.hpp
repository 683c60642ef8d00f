// NumPy arrays as views, and the library's vectors as NumPy arrays.
#pragma once

#include <pybind11/numpy.h>

#include <vector>

#include "eigenpca/view.hpp"

namespace eigenpca::python {

namespace py = pybind11;

/// A view of a 2-D array, or of a 1-D array as one column. The array must outlive the view.
DenseView dense_view(const py::array& array);

/// A read-only array over memory that `owner` keeps alive.
template <class T>
py::array borrowed(const T* data, std::vector<py::ssize_t> shape, py::handle owner) {
  py::array_t<T> array(std::move(shape), data, owner);
  py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  return array;
}

}  // namespace eigenpca::python
