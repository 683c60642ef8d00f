// The parts of the extension module. Each wraps the arrays, releases the GIL and calls the library.
#pragma once

#include <pybind11/pybind11.h>

namespace eigenpca::python {

void bind_config(pybind11::module_& module);
void bind_model(pybind11::module_& module);
void bind_estimator(pybind11::module_& module);
void bind_analysis(pybind11::module_& module);
void bind_geometry(pybind11::module_& module);

}  // namespace eigenpca::python
