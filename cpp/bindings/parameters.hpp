// Python's parameters as Options, and back. Types are checked here, and ranges in the library.
#pragma once

#include <pybind11/pybind11.h>

#include "eigenpca/options.hpp"

namespace eigenpca::python {

namespace py = pybind11;

/// Lets Ctrl-C through, and then calls `progress` unless it is None. `progress` must outlive it.
Progress interruptible(py::handle progress);

/// The options of a call on a fitted model: whiten, missing, missing_values, n_jobs and the
/// progress callback. `parameters` is an estimator, whose attributes are read, or a dict. Absent
/// ones keep their defaults.
Options call_options(py::handle parameters, py::handle progress);

/// Those and all the rest.
Options fit_options(py::handle parameters, py::handle progress);

py::dict parameters_of(const Options& options);

}  // namespace eigenpca::python
