#include "arrays.hpp"

#include <string>

namespace eigenpca::python {
namespace {

Type type_of(const py::dtype& dtype) {
  const char kind = dtype.kind();
  const int by_size = dtype.itemsize() == 8 ? 3 : static_cast<int>(dtype.itemsize()) / 2;
  if (dtype.itemsize() <= 8) {
    if (kind == 'f') return static_cast<Type>(static_cast<int>(Type::float64) + 3 - by_size);
    if (kind == 'i') return static_cast<Type>(static_cast<int>(Type::int8) + by_size);
    if (kind == 'b') return Type::boolean;
    if (kind == 'u') return static_cast<Type>(static_cast<int>(Type::uint8) + by_size);
  }
  throw py::type_error("Values of type " + std::string(py::str(dtype)) +
                       " cannot be read. Convert them to float64.");
}

}  // namespace

DenseView dense_view(const py::array& array) {
  if (array.ndim() != 1 && array.ndim() != 2) throw py::value_error("Expected a 1-D or 2-D array.");
  const py::dtype dtype = array.dtype();
  const bool matrix = array.ndim() == 2;
  // NumPy spells this machine's byte order '=', and '|' where there is none.
  const char foreign = PY_LITTLE_ENDIAN ? '>' : '<';
  return {array.data(),
          type_of(dtype),
          array.shape(0),
          matrix ? array.shape(1) : 1,
          array.strides(0),
          matrix ? array.strides(1) : dtype.itemsize(),
          dtype.byteorder() == foreign};
}

}  // namespace eigenpca::python
