// Python's parameters as Options, and back. Types are checked here, and ranges in the library.
#pragma once

#include <pybind11/pybind11.h>

#include "eigenpca/options.hpp"

namespace eigenpca::python {

namespace py = pybind11;

/// Lets Ctrl-C through, and then calls `progress` unless it is None. `progress` must outlive it.
Progress interruptible(py::handle progress);

/// whiten, n_jobs and the progress callback. Absent parameters keep their defaults.
Options call_options(const py::dict& parameters, py::handle progress);

/// Those and all the rest.
Options fit_options(const py::dict& parameters, py::handle progress);

py::dict parameters_of(const Options& options);

}  // namespace eigenpca::python
