#include "eigenpca/model.hpp"

#include <pybind11/stl.h>

#include "arrays.hpp"
#include "bindings.hpp"
#include "eigenpca/model_fields.hpp"
#include "eigenpca/model_file.hpp"
#include "gil.hpp"
#include "parameters.hpp"

namespace eigenpca::python {
namespace {

using namespace py::literals;

/// Lists of values are read-only arrays over the model that `owner` holds.
template <class T>
py::object to_python(const T& value, [[maybe_unused]] py::handle owner) {
  if constexpr (std::is_enum_v<T>) {
    return py::str(name_of(value));
  } else if constexpr (std::is_arithmetic_v<T>) {
    return py::cast(value);
  } else if constexpr (std::is_same_v<T, std::vector<Index>>) {
    return py::tuple(py::cast(value));
  } else if constexpr (std::is_same_v<T, std::optional<Limits>>) {
    return value ? py::object(py::make_tuple(value->t2, value->q)) : py::none();
  } else {
    return borrowed(value.data(), {static_cast<py::ssize_t>(value.size())}, owner);
  }
}

template <class T>
void from_python(py::handle source, T& value) {
  if constexpr (std::is_same_v<T, Missing>) {
    value = parse_missing(source.cast<std::string>());
  } else if constexpr (std::is_same_v<T, Solver>) {
    value = parse_solver(source.cast<std::string>());
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::vector<Index>>) {
    value = source.cast<T>();
  } else if constexpr (std::is_same_v<T, std::optional<Limits>>) {
    const auto pair = source.cast<std::optional<std::pair<double, double>>>();
    value = pair ? T(Limits{pair->first, pair->second}) : std::nullopt;
  } else {
    using Values = py::array_t<typename T::value_type, py::array::c_style | py::array::forcecast>;
    const auto values = source.cast<Values>();
    value.assign(values.data(), values.data() + values.size());
  }
}

py::object read_field(py::handle self, std::string_view name) {
  py::object result;
  for_each_field(self.cast<const Model&>(), [&](const Field& field, const auto& value) {
    if (name == field.name) result = to_python(value, self);
  });
  return result;
}

/// A model that has seen no data.
Model blank(Index d, bool single, py::handle parameters) {
  const Options options = fit_options(parameters, Py_None);
  Model m;
  m.n_features = d;
  m.single = single;
  m.missing = options.missing;
  m.missing_values = options.missing_values;
  m.mean = m.mean_low = m.fill = m.feature_deviations = std::vector<double>(d);
  m.scale.assign(d, 1);
  return m;
}

/// A copy with some fields replaced. Estimator::assign checks it.
Model replace(Model m, const py::dict& fields) {
  for_each_field(m, [&](const Field& field, auto& value) {
    if (fields.contains(field.name)) from_python(fields[field.name], value);
  });
  return m;
}

py::tuple affine(const Model& m, py::handle parameters) {
  const AffineMap map = m.affine(call_options(parameters, Py_None));
  using Columns = py::array_t<double, py::array::f_style>;
  return py::make_tuple(Columns({m.n_features, m.n_components}, map.weights.data()),
                        py::array_t<double>(m.n_components, map.offset.data()));
}

py::bytes encode(const Estimator& state, py::handle parameters, const std::string& notes) {
  const Estimator::Label label{fit_options(parameters, Py_None), notes};
  return without_gil([&] { return file_bytes(state, label); });
}

py::tuple decode(const py::function& read) {
  const std::string bytes =
      read_file_bytes([&](std::size_t most) { return read(most).cast<std::string>(); });
  Estimator::Label label;
  auto state =
      without_gil([&] { return std::make_unique<Estimator>(Estimator::decode(bytes, label)); });
  return py::make_tuple(std::move(state), parameters_of(label.options), py::bytes(label.notes));
}

}  // namespace

void bind_model(py::module_& module) {
  py::class_<Model, std::shared_ptr<Model>> model(module, "Model");
  model.def(py::init(&blank), "n_features"_a, "single"_a, "parameters"_a)
      .def("replace", replace, "fields"_a)
      .def("select", &Model::select, "kept"_a)
      .def("truncate", &Model::truncate, "k"_a)
      .def("affine", affine, "parameters"_a);
  std::vector<const char*> names;
  const Model any;
  for_each_field(any, [&](const Field& field, const auto&) { names.push_back(field.name); });
  for (const char* name : names)
    model.def_property_readonly(name, [name](py::handle self) { return read_field(self, name); });
  module.def("encode", encode, "state"_a, "parameters"_a, "notes"_a);
  module.def("decode", decode, "read"_a);
}

}  // namespace eigenpca::python
