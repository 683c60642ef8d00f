#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  module.doc() = "The compiled part of eigenpca. Private: use the eigenpca package.";
  eigenpca::python::bind_config(module);
  eigenpca::python::bind_model(module);
  eigenpca::python::bind_estimator(module);
  eigenpca::python::bind_analysis(module);
  eigenpca::python::bind_geometry(module);
}
