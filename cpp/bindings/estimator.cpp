// Anything that may wait for the estimator's lock runs without the GIL: the thread that holds the
// lock needs the GIL to report progress.
#include "eigenpca/estimator.hpp"

#include <pybind11/stl.h>

#include <filesystem>

#include "bindings.hpp"
#include "input.hpp"
#include "parameters.hpp"

namespace eigenpca::python {
namespace {

using namespace py::literals;
using Block = py::array_t<double, py::array::f_style | py::array::forcecast>;
using Unlocked = py::call_guard<py::gil_scoped_release>;

template <class Work>
auto unlocked(const Work& work) {
  const py::gil_scoped_release release;
  return work();
}

std::shared_ptr<const Model> model_of(const Estimator& self, const Options& options) {
  return unlocked([&] { return self.model(options); });
}

template <void (Estimator::*Method)(const DataView&, WeightView, const Options&)>
void learn(Estimator& self, py::handle values, py::handle names, py::handle weights,
           py::handle parameters, py::handle progress) {
  const Options options = fit_options(parameters, progress);
  const Input input(values, names);
  const WeightView counts = weight_view(weights);
  unlocked([&] { (self.*Method)(input.view(), counts, options); });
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
};

const RowMethod& row_method(std::string_view name) {
  for (const RowMethod& method : row_methods) {
    if (method.name == name) return method;
  }
  throw py::value_error("There is no method " + std::string(name) + ".");
}

py::array allocate(const RowMethod& method, const Model& model, const DataView& x) {
  if (method.width == nullptr) return py::array_t<double>(x.rows());
  const bool single = model.single && is_single(x.type());
  return {single ? py::dtype::of<float>() : py::dtype::of<double>(),
          std::vector<py::ssize_t>{x.rows(), model.*method.width}};
}

py::array map_rows(const Estimator& self, std::string_view name, py::handle values,
                   py::handle names, py::handle parameters, py::handle progress, py::handle out) {
  const RowMethod& method = row_method(name);
  const Options options = call_options(parameters, progress);
  const auto model = model_of(self, options);
  const Input input(values, names);
  const DataView& x = input.view();
  if (name != "inverse_transform") self.check_columns(x);
  py::array result =
      out.is_none() ? allocate(method, *model, x) : py::reinterpret_borrow<py::array>(out);
  const OutputView view = output_view(result);
  unlocked([&] { method.apply(*model, x, view, options); });
  return result;
}

py::array covariance(const Estimator& self, bool inverse, py::handle parameters) {
  const Options options = call_options(parameters, Py_None);
  const auto model = model_of(self, options);
  const py::ssize_t d = model->n_features;
  return py::array_t<double>({d, d},
                             unlocked([&] { return model->covariance(inverse, options); }).data());
}

Block block_product(const Estimator& self, py::handle values, py::handle weights,
                    const Block& vectors, py::handle parameters) {
  if (vectors.ndim() != 2 || vectors.shape(0) != self.n_features())
    throw py::value_error("The vectors have the wrong shape.");
  const Options options = call_options(parameters, Py_None);
  const Input input(values, Py_None);
  const WeightView counts = weight_view(weights);
  Block result({vectors.shape(0), vectors.shape(1)});
  unlocked([&] {
    self.block_product(input.view(), counts, vectors.data(), vectors.shape(1),
                       result.mutable_data(), options);
  });
  return result;
}

void solve_from(Estimator& self, const py::function& product, py::handle parameters,
                py::handle progress) {
  const Options options = call_options(parameters, progress);
  const Index d = self.n_features();
  const Estimator::Product call = [&](const double* in, Index width, double* out) {
    const py::gil_scoped_acquire gil;
    const Block result = product(Block({d, width}, in));
    if (result.size() != d * width) throw py::value_error("The product has the wrong shape.");
    std::copy_n(result.data(), result.size(), out);
  };
  unlocked([&] { self.solve_from(call, options); });
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const std::filesystem::filesystem_error& error) {
    errno = error.code().value();
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path1().c_str());
  }
}

}  // namespace

void bind_estimator(py::module_& module) {
  py::register_local_exception_translator(translate);
  py::class_<Estimator> estimator(module, "Estimator", py::dynamic_attr());
  const auto def_learn = [&](const char* name, auto method) {
    estimator.def(name, method, "values"_a, "names"_a, "weights"_a, "parameters"_a, "progress"_a);
  };
  def_learn("fit", learn<&Estimator::fit>);
  def_learn("partial_fit", learn<&Estimator::partial_fit>);
  def_learn("survey", learn<&Estimator::survey>);
  estimator.def(py::init<>())
      .def(
          "copy", [](const Estimator& self) { return std::make_unique<Estimator>(self); },
          Unlocked())
      .def(
          "merge",
          [](Estimator& self, const Estimator& other, py::handle parameters) {
            const Options options = fit_options(parameters, Py_None);
            unlocked([&] { self.merge(other, options); });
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
      .def("covariance", covariance, "inverse"_a, "parameters"_a)
      .def("block_product", block_product, "values"_a, "weights"_a, "vectors"_a, "parameters"_a)
      .def("solve_from", solve_from, "product"_a, "parameters"_a, "progress"_a)
      .def("n_features", &Estimator::n_features)
      .def("n_samples", &Estimator::n_samples, Unlocked())
      .def("feature_names", &Estimator::feature_names)
      .def(
          "save",
          [](const Estimator& self, const std::string& path, py::handle parameters,
             const std::string& notes) {
            const Estimator::Label label{fit_options(parameters, Py_None), notes};
            unlocked([&] { self.save(path, label); });
          },
          "path"_a, "parameters"_a, "notes"_a)
      .def_static(
          "load",
          [](const std::string& path) {
            Estimator::Label label;
            auto loaded =
                unlocked([&] { return std::make_unique<Estimator>(Estimator::load(path, label)); });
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
        return py::make_tuple(py::type::of<Estimator>(),
                              py::make_tuple(py::bytes(unlocked([&] { return self.encode({}); }))));
      });
}

}  // namespace eigenpca::python
