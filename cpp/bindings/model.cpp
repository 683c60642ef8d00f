#include "eigenpca/model.hpp"

#include <pybind11/stl.h>

#include "arrays.hpp"
#include "bindings.hpp"
#include "parameters.hpp"

namespace eigenpca::python {
namespace {

constexpr std::pair<const char*, std::vector<double> Model::*> arrays[] = {
    {"components", &Model::components},
    {"singular_values", &Model::singular_values},
    {"deviations", &Model::deviations},
    {"explained_variance_ratio", &Model::explained_variance_ratio},
    {"all_ratios", &Model::all_ratios},
    {"mean", &Model::mean},
    {"mean_low", &Model::mean_low},
    {"scale", &Model::scale},
    {"fill", &Model::fill},
    {"feature_deviations", &Model::feature_deviations}};

/// A model that has seen no data.
Model blank(Index d, bool single, const py::dict& parameters) {
  const Options options = fit_options(parameters, Py_None);
  Model m;
  m.n_features = d;
  m.single = single;
  m.missing = options.missing;
  m.mean = m.mean_low = m.fill = m.feature_deviations = std::vector<double>(d);
  m.scale.assign(d, 1);
  return m;
}

/// A copy with some fields replaced. Estimator::assign checks it.
Model replace(Model m, const py::dict& fields) {
  for (const auto& [name, field] : arrays) {
    if (!fields.contains(name)) continue;
    const auto values =
        fields[name].cast<py::array_t<double, py::array::c_style | py::array::forcecast>>();
    (m.*field).assign(values.data(), values.data() + values.size());
  }
  m.n_components = static_cast<Index>(m.deviations.size());
  m.n_samples = fields["n_samples"].cast<double>();
  m.noise_deviation = fields["noise_deviation"].cast<double>();
  m.null_components = fields["null_components"].cast<std::vector<Index>>();
  m.report.tied = fields["tied"].cast<std::vector<Index>>();
  m.report.rank = m.n_components - static_cast<Index>(m.null_components.size());
  return m;
}

}  // namespace

void bind_model(py::module_& module) {
  using namespace py::literals;
  py::class_<Model, std::shared_ptr<Model>> model(module, "Model");
  model.def(py::init(&blank), "n_features"_a, "single"_a, "parameters"_a)
      .def("replace", replace, "fields"_a)
      .def_readonly("n_features", &Model::n_features)
      .def_readonly("n_components", &Model::n_components)
      .def_readonly("n_samples", &Model::n_samples)
      .def_readonly("single", &Model::single)
      .def_readonly("noise_deviation", &Model::noise_deviation)
      .def_readonly("null_components", &Model::null_components)
      .def_property_readonly("fills_zero",
                             [](const Model& m) { return m.missing == Missing::zero; })
      .def_property_readonly("report", [](const Model& m) {
        const FitReport& r = m.report;
        return py::dict("solver"_a = name_of(r.solver), "exact"_a = r.exact, "rank"_a = r.rank,
                        "residual"_a = r.residual, "tied"_a = py::tuple(py::cast(r.tied)),
                        "constant_features"_a = py::tuple(py::cast(r.constant_features)),
                        "n_missing"_a = r.n_missing, "converged"_a = r.converged);
      });
  for (const auto& [name, member] : arrays) {
    model.def_property_readonly(name, [field = member](py::handle self) {
      const std::vector<double>& values = self.cast<const Model&>().*field;
      return borrowed(values.data(), {static_cast<py::ssize_t>(values.size())}, self);
    });
  }
}

}  // namespace eigenpca::python
