// Anything that may wait for the estimator's lock runs without the GIL: the thread that holds the
// lock needs the GIL to report progress.
#include "eigenpca/estimator.hpp"

#include <pybind11/stl.h>

#include <filesystem>

#include "bindings.hpp"
#include "gil.hpp"
#include "input.hpp"
#include "parameters.hpp"

namespace eigenpca::python {
namespace {

using namespace py::literals;
using Unlocked = py::call_guard<GilRelease>;

std::shared_ptr<const Model> model_of(const Estimator& self, const Options& options) {
  return without_gil([&] { return self.model(options); });
}

template <void (Estimator::*Method)(const DataView&, WeightView, const Options&)>
void learn(Estimator& self, py::handle values, py::handle names, py::handle weights,
           py::handle parameters, py::handle progress) {
  const Options options = fit_options(parameters, progress);
  const Input input(values, names);
  const WeightView counts = weight_view(weights);
  without_gil([&] { (self.*Method)(input.view(), counts, options); });
}

/// A method that maps rows to rows.
struct RowMethod {
  std::string_view name;
  Index Model::* width;  ///< That of the result, which is a vector if this is null.
  void (*apply)(const Model&, const DataView&, OutputView, const Options&);
};

template <auto Method, auto... Leading>
void call(const Model& model, const DataView& x, OutputView out, const Options& options) {
  (model.*Method)(Leading..., x, out, options);
}

constexpr RowMethod row_methods[] = {
    {"transform", &Model::n_components,
     [](const Model& model, const DataView& x, OutputView out, const Options& options) {
       model.transform(x, out, options);
     }},
    {"inverse_transform", &Model::n_features, call<&Model::inverse_transform>},
    {"score_samples", nullptr, call<&Model::measure_rows, RowMeasure::log_likelihood>},
    {"reconstruction_error", nullptr, call<&Model::measure_rows, RowMeasure::reconstruction_error>},
    {"hotelling_t2", nullptr, call<&Model::measure_rows, RowMeasure::hotelling_t2>},
    {"q_residual", nullptr, call<&Model::measure_rows, RowMeasure::q_residual>},
    {"impute", &Model::n_features, call<&Model::impute>},
    {"q contributions", &Model::n_features, call<&Model::contributions, RowMeasure::q_residual>},
    {"t2 contributions", &Model::n_features, call<&Model::contributions, RowMeasure::hotelling_t2>},
};

const RowMethod& row_method(std::string_view name) {
  for (const RowMethod& method : row_methods) {
    if (method.name == name) return method;
  }
  throw py::value_error("There is no method " + std::string(name) + ".");
}

py::array allocate(const RowMethod& method, const Model& model, Index rows, Type type) {
  if (method.width == nullptr) return py::array_t<double>(rows);
  // What impute returns is still the input, and keeps its precision.
  const bool single = is_single(type) && (model.single || method.name == "impute");
  return {single ? py::dtype::of<float>() : py::dtype::of<double>(),
          std::vector<py::ssize_t>{rows, model.*method.width}};
}

py::array map_rows(const Estimator& self, std::string_view name, py::handle values,
                   py::handle names, py::handle parameters, py::handle progress, py::handle out) {
  const RowMethod& method = row_method(name);
  const Options options = call_options(parameters, progress);
  const auto model = model_of(self, options);
  const Input input(values, names);
  const DataView& x = input.view();
  if (name != "inverse_transform") self.check_columns(x);
  py::array result = out.is_none() ? allocate(method, *model, x.rows(), x.type())
                                   : py::reinterpret_borrow<py::array>(out);
  const OutputView view = output_view(result);
  without_gil([&] { method.apply(*model, x, view, options); });
  return result;
}

/// The result for no rows of this data, whose columns are checked.
py::array empty_result(const Estimator& self, std::string_view name, py::handle values,
                       py::handle names, py::handle parameters) {
  const auto model = model_of(self, call_options(parameters, Py_None));
  const Input input(values, names);
  const DataView& x = input.view();
  if (name != "inverse_transform") {
    self.check_columns(x);
  } else if (x.cols() != model->n_components) {
    throw py::value_error(py::str("The scores have {} columns, but the model has {} components.")
                              .format(x.cols(), model->n_components));
  }
  return allocate(row_method(name), *model, 0, x.type());
}

py::array covariance(const Estimator& self, bool inverse, py::handle parameters) {
  const Options options = call_options(parameters, Py_None);
  const auto model = model_of(self, options);
  const py::ssize_t d = model->n_features;
  return py::array_t<double>(
      {d, d}, without_gil([&] { return model->covariance(inverse, options); }).data());
}

py::bytes run_block(std::string_view job, py::handle values, py::handle names, Index number,
                    py::handle first, py::handle weights, py::handle parameters) {
  const Options options = call_options(parameters, Py_None);
  const Input input(values, names);
  const Place place{number, count_or_unknown(first)};
  const WeightView counts = weight_view(weights);
  return without_gil([&] { return run_job(job, input.view(), place, counts, options); });
}

py::bytes merge_blocks(std::string_view job, const std::vector<std::string_view>& results) {
  return without_gil([&] { return merge_results(job, results); });
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const std::filesystem::filesystem_error& error) {
    const auto name = py::reinterpret_steal<py::object>(
        PyUnicode_DecodeFSDefault(error.path1().u8string().c_str()));
    py::set_error(PyExc_OSError,
                  py::make_tuple(error.code().value(), error.code().message(), name));
  }
}

}  // namespace

void bind_estimator(py::module_& module) {
  py::register_local_exception_translator(translate);
  module.def(
      "call_parameters",
      [](py::handle parameters) { return parameters_of(call_options(parameters, Py_None)); },
      "parameters"_a);
  module.def("run_job", run_block, "job"_a, "values"_a, "names"_a, "number"_a, "first"_a,
             "weights"_a, "parameters"_a);
  module.def("merge_results", merge_blocks, "job"_a, "results"_a);
  py::class_<Estimator> estimator(module, "Estimator", py::dynamic_attr());
  const auto def_learn = [&](const char* name, auto method) {
    estimator.def(name, method, "values"_a, "names"_a, "weights"_a, "parameters"_a, "progress"_a);
  };
  def_learn("fit", learn<&Estimator::fit>);
  def_learn("partial_fit", learn<&Estimator::partial_fit>);
  def_learn("start", learn<&Estimator::start>);
  estimator.def(py::init<>())
      .def(
          "copy", [](const Estimator& self) { return std::make_unique<Estimator>(self); },
          Unlocked())
      .def(
          "merge",
          [](Estimator& self, const Estimator& other, py::handle parameters) {
            const Options options = fit_options(parameters, Py_None);
            without_gil([&] { self.merge(other, options); });
          },
          "other"_a, "parameters"_a)
      .def(
          "model",
          [](const Estimator& self, py::handle parameters) {
            return std::const_pointer_cast<Model>(
                model_of(self, call_options(parameters, Py_None)));
          },
          "parameters"_a)
      .def("assign", &Estimator::assign, "model"_a, "names"_a, Unlocked())
      .def("map_rows", map_rows, "method"_a, "values"_a, "names"_a, "parameters"_a, "progress"_a,
           "out"_a)
      .def("empty_result", empty_result, "method"_a, "values"_a, "names"_a, "parameters"_a)
      .def("covariance", covariance, "inverse"_a, "parameters"_a)
      .def("n_features", &Estimator::n_features)
      .def("n_samples", &Estimator::n_samples, Unlocked())
      .def("feature_names", &Estimator::feature_names)
      .def(
          "save",
          [](const Estimator& self, const std::string& path, py::handle parameters,
             const std::string& notes) {
            const Estimator::Label label{fit_options(parameters, Py_None), notes};
            without_gil([&] { self.save(path, label); });
          },
          "path"_a, "parameters"_a, "notes"_a)
      .def_static(
          "load",
          [](const std::string& path) {
            Estimator::Label label;
            auto loaded = without_gil(
                [&] { return std::make_unique<Estimator>(Estimator::load(path, label)); });
            return py::make_tuple(std::move(loaded), parameters_of(label.options),
                                  py::bytes(label.notes));
          },
          "path"_a)
      // Unlike __getstate__, this works with every pickle protocol.
      .def(py::init([](const py::bytes& bytes) {
             Estimator::Label label;
             return std::make_unique<Estimator>(Estimator::decode(bytes, label));
           }),
           "encoded"_a)
      .def("__reduce__", [](const Estimator& self) {
        return py::make_tuple(
            py::type::of<Estimator>(),
            py::make_tuple(py::bytes(without_gil([&] { return self.encode({}); }))));
      });
}

}  // namespace eigenpca::python
