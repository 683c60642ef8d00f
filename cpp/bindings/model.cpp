#include "eigenpca/model.hpp"

#include <pybind11/stl.h>

#include "arrays.hpp"
#include "bindings.hpp"

namespace eigenpca::python {

void bind_model(py::module_& module) {
  py::class_<Model, std::shared_ptr<Model>> model(module, "Model");
  model.def_readonly("n_features", &Model::n_features)
      .def_readonly("n_components", &Model::n_components)
      .def_readonly("single", &Model::single)
      .def_readonly("noise_deviation", &Model::noise_deviation)
      .def_property_readonly("report", [](const Model& m) {
        using namespace py::literals;
        const FitReport& r = m.report;
        return py::dict("solver"_a = name_of(r.solver), "exact"_a = r.exact, "rank"_a = r.rank,
                        "residual"_a = r.residual, "tied"_a = py::tuple(py::cast(r.tied)),
                        "constant_features"_a = py::tuple(py::cast(r.constant_features)),
                        "n_missing"_a = r.n_missing, "converged"_a = r.converged);
      });
  const auto expose = [&](const char* name, std::vector<double> Model::* field) {
    model.def_property_readonly(name, [field](py::handle self) {
      const std::vector<double>& values = self.cast<const Model&>().*field;
      return borrowed(values.data(), {static_cast<py::ssize_t>(values.size())}, self);
    });
  };
  expose("components", &Model::components);
  expose("singular_values", &Model::singular_values);
  expose("deviations", &Model::deviations);
  expose("explained_variance_ratio", &Model::explained_variance_ratio);
  expose("all_ratios", &Model::all_ratios);
  expose("mean", &Model::mean);
  expose("scale", &Model::scale);
  expose("feature_deviations", &Model::feature_deviations);
}

}  // namespace eigenpca::python
