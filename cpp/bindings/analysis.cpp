#include "eigenpca/analysis.hpp"

#include <pybind11/stl.h>

#include "bindings.hpp"
#include "eigenpca/estimator.hpp"
#include "gil.hpp"
#include "input.hpp"
#include "parameters.hpp"

namespace eigenpca::python {
namespace {

using namespace py::literals;
using Doubles = py::array_t<double>;

void set_limits(Estimator& state, py::handle values, py::handle names, py::handle weights,
                py::handle parameters, double alpha, Index folds, py::handle progress) {
  const Options options = fit_options(parameters, progress);
  const Input input(values, names);
  const WeightView counts = weight_view(weights);
  without_gil([&] { calibrate(state, input.view(), counts, options, {alpha, folds}); });
}

py::tuple rotate(const Model& model, py::handle parameters) {
  const Options options = call_options(parameters, Py_None);
  const Rotation result = without_gil([&] { return varimax(model, options); });
  const Index k = model.n_components;
  return py::make_tuple(Doubles({k, model.n_features}, result.loadings.data()),
                        Doubles(k, result.variance.data()), Doubles({k, k}, result.matrix.data()));
}

Doubles tabulate(const Model& model, const std::string& kind, py::handle parameters) {
  return Doubles(
      {model.n_components, model.n_features},
      feature_table(model, parse_feature_table(kind), fit_options(parameters, Py_None)).data());
}

}  // namespace

void bind_analysis(py::module_& module) {
  module.def("calibrate", set_limits, "state"_a, "values"_a, "names"_a, "weights"_a, "parameters"_a,
             "alpha"_a, "folds"_a, "progress"_a);
  module.def("varimax", rotate, "model"_a, "parameters"_a);
  module.def("feature_table", tabulate, "model"_a, "kind"_a, "parameters"_a);
}

}  // namespace eigenpca::python
