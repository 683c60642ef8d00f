#include "parameters.hpp"

#include <cstring>
#include <limits>

namespace eigenpca::python {
namespace {

/// A parameter's name, made into a Python string once: small fits take only microseconds.
class Name {
 public:
  Name(const char* text) : text_(text), key_(PyUnicode_InternFromString(text)) {}
  const char* text() const { return text_; }
  PyObject* key() const { return key_; }

 private:
  const char* text_;
  PyObject* key_;
};

class Parameter {
 public:
  Parameter(const py::dict& parameters, const Name& name)
      : name_(name), value_(PyDict_GetItem(parameters.ptr(), name.key())) {}

  bool given() const { return static_cast<bool>(value_); }
  bool is_set() const { return given() && !value_.is_none(); }
  bool is_text() const { return PyUnicode_Check(value_.ptr()); }
  bool is_integer() const {
    return PyIndex_Check(value_.ptr()) != 0 && !PyBool_Check(value_.ptr());
  }
  bool is(const char* word) const {
    return is_text() && PyUnicode_CompareWithASCIIString(value_.ptr(), word) == 0;
  }
  py::handle value() const { return value_; }

  template <class Error = py::type_error>
  [[noreturn]] void refuse(const char* expected) const {
    PyErr_Clear();
    throw Error(std::string(name_.text()) + "=" + std::string(py::repr(value_)) +
                " is not valid. It must be " + expected + ".");
  }

  bool flag() const {
    py::detail::make_caster<bool> caster;
    if (!caster.load(value_, false)) refuse("True or False");
    return caster;
  }
  std::string text() const {
    if (!is_text()) refuse("a string");
    return value_.cast<std::string>();
  }
  double number(const char* expected = "a number") const {
    const double number = PyFloat_AsDouble(value_.ptr());
    if (PyErr_Occurred() != nullptr || PyBool_Check(value_.ptr())) refuse(expected);
    return number;
  }
  int integer(double least, const char* expected) const {
    if (!is_integer()) refuse(expected);
    const double value = number(expected);
    if (value < least || value > 1e9) refuse<py::value_error>(expected);
    return static_cast<int>(value);
  }

 private:
  const Name& name_;
  py::handle value_;
};

Components components(const Parameter& p) {
  if (p.is_text()) return parse_rule(p.text());
  Components chosen = p.number("a count, a fraction, 'mle', 'kaiser', 'elbow' or None");
  if (p.is_integer()) chosen.rule = Components::count;
  return chosen;
}

/// A NumPy generator is drawn from only if the seed will be used.
std::uint64_t seed(const Parameter& p, bool used) {
  const char* expected = "None, an integer from 0 up, or a NumPy random generator";
  if (p.is_integer()) {
    if (p.number() < 0) p.refuse<py::value_error>(expected);
    return PyLong_AsUnsignedLongLongMask(p.value().ptr());
  }
  if (!py::hasattr(p.value(), "bytes")) p.refuse(expected);
  std::uint64_t drawn = 0;
  if (used)
    p.value()
        .attr("bytes")(sizeof drawn)
        .cast<std::string>()
        .copy(reinterpret_cast<char*>(&drawn), sizeof drawn);
  return drawn;
}

}  // namespace

Progress interruptible(py::handle progress) {
  return [progress](const char* stage, double done) {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!progress.is_none()) progress(stage, done);
  };
}

Options call_options(const py::dict& parameters, py::handle progress) {
  static const Name whiten = "whiten";
  static const Name n_jobs = "n_jobs";
  Options o;
  if (const Parameter p(parameters, whiten); p.given()) o.whiten = p.flag();
  if (const Parameter p(parameters, n_jobs); p.is_set()) {
    const char* expected = "None, a number of threads, or -1 for every CPU";
    o.n_jobs = p.integer(-1e9, expected);
    if (o.n_jobs == 0) p.refuse<py::value_error>(expected);
  }
  o.progress = interruptible(progress);
  return o;
}

Options fit_options(const py::dict& parameters, py::handle progress) {
  static const struct {
    Name n_components = "n_components", svd_solver = "svd_solver", random_state = "random_state",
         tol = "tol", iterated_power = "iterated_power", n_oversamples = "n_oversamples",
         center = "center", standardize = "standardize", missing = "missing", ridge = "ridge",
         all_ratios = "all_ratios", normalizer = "power_iteration_normalizer",
         batch_size = "batch_size", copy = "copy", progress = "progress";
  } names;
  Options o = call_options(parameters, progress);
  const auto get = [&](const Name& name) { return Parameter(parameters, name); };
  if (const auto p = get(names.n_components); p.is_set()) o.n_components = components(p);
  if (const auto p = get(names.svd_solver); p.given()) o.svd_solver = parse_solver(p.text());
  if (const auto p = get(names.random_state); p.is_set())
    o.random_state = seed(p, o.svd_solver == Solver::randomized);
  if (const auto p = get(names.tol); p.given()) o.tol = p.number();
  if (const auto p = get(names.iterated_power); p.given() && !p.is("auto")) {
    o.iterated_power = p.integer(0, "'auto' or an integer from 0 up");
  }
  if (const auto p = get(names.n_oversamples); p.given())
    o.n_oversamples = p.integer(1, "an integer from 1 up");
  if (const auto p = get(names.center); p.given()) o.center = p.flag();
  if (const auto p = get(names.standardize); p.given()) o.standardize = p.flag();
  if (const auto p = get(names.missing); p.given()) o.missing = parse_missing(p.text());
  if (const auto p = get(names.ridge); p.given()) o.ridge = p.number();
  if (const auto p = get(names.all_ratios); p.given()) o.all_ratios = p.flag();
  // These change no result, but a mistake in one should not pass unnoticed.
  if (const auto p = get(names.normalizer);
      p.given() && !(p.is("auto") || p.is("QR") || p.is("LU") || p.is("none"))) {
    p.refuse<py::value_error>("'auto', 'QR', 'LU' or 'none'");
  }
  if (const auto p = get(names.batch_size); p.is_set())
    p.integer(1, "None or an integer from 1 up");
  for (const Name* name : {&names.copy, &names.progress}) {
    if (const auto p = get(*name); p.given()) p.flag();
  }
  return o;
}

py::dict parameters_of(const Options& o) {
  using namespace py::literals;
  const auto [rule, value] = o.n_components;
  py::object n_components = py::none();
  if (rule == Components::count) n_components = py::int_(py::float_(value));
  if (rule == Components::fraction) n_components = py::float_(value);
  if (rule >= Components::mle) n_components = py::str(name_of(rule));
  const auto unless = [](bool special, const py::object& otherwise, auto number) {
    return special ? otherwise : py::cast(number);
  };
  return py::dict(
      "n_components"_a = n_components, "whiten"_a = o.whiten,
      "svd_solver"_a = name_of(o.svd_solver),
      "random_state"_a = unless(o.random_state == 0, py::none(), o.random_state), "tol"_a = o.tol,
      "iterated_power"_a = unless(o.iterated_power < 0, py::str("auto"), o.iterated_power),
      "n_oversamples"_a = o.n_oversamples, "center"_a = o.center,
      "standardize"_a = bool{o.standardize}, "missing"_a = name_of(o.missing), "ridge"_a = o.ridge,
      "n_jobs"_a = unless(o.n_jobs == 0, py::none(), o.n_jobs));
}

}  // namespace eigenpca::python
