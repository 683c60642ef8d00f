#include "parameters.hpp"

#include <pybind11/numpy.h>

#include <cmath>
#include <iterator>
#include <string_view>

#include "exit.hpp"
#include "gil.hpp"

namespace eigenpca::python {
namespace {

/// A NumPy scalar or a 0-d array as the Python number that it holds, and anything else as it is.
py::object unwrapped(py::object value) {
  PyObject* raw = value.ptr();
  if (value.is_none() || PyLong_Check(raw) || PyFloat_Check(raw) || PyUnicode_Check(raw))
    return value;
  const bool scalar = py::getattr(value, "ndim", py::none()).equal(py::int_(0));
  return scalar ? value.attr("item")() : value;
}

/// The value of one parameter. Each conversion refuses other types, naming what it expected.
class Value {
 public:
  Value(const char* name, py::object value) : name_(name), value_(unwrapped(std::move(value))) {}

  const py::object& object() const { return value_; }
  bool is_none() const { return value_.is_none(); }
  bool is_flag() const { return PyBool_Check(value_.ptr()); }
  bool is_text() const { return PyUnicode_Check(value_.ptr()); }
  bool is_integer() const { return PyIndex_Check(value_.ptr()) != 0 && !is_flag() && !is_sized(); }
  bool is(const char* word) const {
    return is_text() && PyUnicode_CompareWithASCIIString(value_.ptr(), word) == 0;
  }

  template <class Error = py::type_error>
  [[noreturn]] void refuse(const char* expected) const {
    PyErr_Clear();
    throw Error(std::string(
        py::str("{}={!r:.80} is not valid. It must be {}.").format(name_, value_, expected)));
  }

  bool flag() const {
    if (!is_flag()) refuse("True or False");
    return value_.ptr() == Py_True;
  }
  std::string text() const {
    if (!is_text()) refuse("a string");
    return value_.cast<std::string>();
  }
  double number(const char* expected = "a number") const {
    if (is_flag() || is_sized()) refuse(expected);
    const double number = PyFloat_AsDouble(value_.ptr());
    if (PyErr_Occurred() != nullptr) refuse(expected);
    return number;
  }
  int integer(int least, const char* expected) const {
    if (!is_integer()) refuse(expected);
    const double value = number(expected);
    if (value < least || value > largest) refuse<py::value_error>(expected);
    return static_cast<int>(value);
  }

  /// Far enough below the limit of `int` that the library may add two of them.
  static constexpr int largest = 1'000'000'000;

 private:
  bool is_sized() const { return PySequence_Check(value_.ptr()) != 0; }

  const char* name_;
  py::object value_;
};

void read_components(const Value& v, Options& o) {
  if (v.is_none()) return;
  if (v.is_text()) {
    o.n_components = parse_rule(v.text());
  } else {
    o.n_components = v.number("a count, a fraction, 'mle', 'kaiser', 'elbow', 'parallel' or None");
    if (v.is_integer()) o.n_components.rule = Components::count;
  }
}

py::object write_components(const Options& o) {
  const auto [rule, value] = o.n_components;
  if (rule == Components::all) return py::none();
  if (rule == Components::count) return py::int_(py::float_(value));
  if (rule == Components::fraction) return py::float_(value);
  return py::str(name_of(rule));
}

void read_standardize(const Value& v, Options& o) {
  if (v.is_flag()) {
    o.standardize = v.flag();
  } else if (v.is_text()) {
    o.standardize = parse_scaling(v.text());
  } else {
    const py::array given = py::array::ensure(v.object());
    if (!given || given.ndim() != 1 ||
        std::string_view("fiu").find(given.dtype().kind()) == std::string_view::npos)
      v.refuse("True, False, 'pareto', 'binomial', or one divisor above 0 for each feature");
    const py::array_t<double, py::array::c_style | py::array::forcecast> divisors(given);
    o.standardize = std::vector<double>(divisors.data(), divisors.data() + divisors.size());
  }
}

py::object write_standardize(const Options& o) {
  const auto& [rule, divisors] = o.standardize;
  if (rule == Standardize::none || rule == Standardize::deviation) return py::bool_(o.standardize);
  if (rule != Standardize::given) return py::str(name_of(rule));
  return py::array_t<double>(static_cast<py::ssize_t>(divisors.size()), divisors.data());
}

/// A NumPy generator is drawn from only if the seed will be used, so this follows the options that
/// use it.
void read_seed(const Value& v, Options& o) {
  const char* expected = "None, an integer from 0 up, or a NumPy random generator";
  if (v.is_none()) return;
  if (v.is_integer()) {
    if (v.number() < 0) v.refuse<py::value_error>(expected);
    o.random_state = PyLong_AsUnsignedLongLongMask(v.object().ptr());
  } else if (!py::hasattr(v.object(), "bytes")) {
    v.refuse(expected);
  } else if (o.svd_solver == Solver::randomized || o.n_components.rule == Components::parallel) {
    const auto drawn = v.object().attr("bytes")(sizeof o.random_state).cast<std::string>();
    drawn.copy(reinterpret_cast<char*>(&o.random_state), sizeof o.random_state);
  }
}

void read_jobs(const Value& v, Options& o) {
  const char* expected = "None, a number of threads, or -1 for every CPU";
  if (v.is_none()) return;
  o.n_jobs = v.integer(-Value::largest, expected);
  if (o.n_jobs == 0) v.refuse<py::value_error>(expected);
}

void read_iterations(const Value& v, Options& o) {
  if (!v.is("auto")) o.iterated_power = v.integer(0, "'auto' or an integer from 0 up");
}

void read_oversamples(const Value& v, Options& o) {
  o.n_oversamples = v.integer(1, "an integer from 1 up");
}

py::object write_iterations(const Options& o) {
  return o.iterated_power < 0 ? py::cast("auto") : py::cast(o.iterated_power);
}

void check_normalizer(const Value& v, Options&) {
  if (!(v.is("auto") || v.is("QR") || v.is("LU") || v.is("none")))
    v.refuse<py::value_error>("'auto', 'QR', 'LU' or 'none'");
}

void check_batch_size(const Value& v, Options&) {
  if (!v.is_none()) v.integer(1, "None or an integer from 1 up");
}

void check_flag(const Value& v, Options&) { v.flag(); }

template <auto Field>
py::object write_plain(const Options& o) {
  return py::cast(o.*Field);
}

/// Python spells the default of such a field None. It may be NaN.
template <auto Field>
py::object write_optional(const Options& o) {
  const auto value = o.*Field;
  const bool unset = value == Options().*Field || std::isnan(static_cast<double>(value));
  return unset ? py::none() : py::cast(value);
}

/// One parameter: how it is read into Options, and written back if Options holds it.
struct Parameter {
  const char* name;
  void (*read)(const Value&, Options&);
  py::object (*write)(const Options&) = nullptr;
};

template <bool Options::* Field>
constexpr Parameter flag(const char* name) {
  return {name, [](const Value& v, Options& o) { o.*Field = v.flag(); }, write_plain<Field>};
}

template <double Options::* Field>
constexpr Parameter number(const char* name) {
  return {name, [](const Value& v, Options& o) { o.*Field = v.number(); }, write_plain<Field>};
}

template <double Options::* Field>
constexpr Parameter optional_number(const char* name) {
  const auto read = [](const Value& v, Options& o) {
    if (!v.is_none()) o.*Field = v.number("None or a number");
  };
  return {name, read, write_optional<Field>};
}

template <auto Field, auto Parse>
constexpr Parameter choice(const char* name) {
  return {name, [](const Value& v, Options& o) { o.*Field = Parse(v.text()); },
          [](const Options& o) { return py::cast(name_of(o.*Field)); }};
}

/// The first of the table are those that a call on a fitted model reads too.
constexpr std::size_t call_parameters = 4;

constexpr Parameter table[] = {
    flag<&Options::whiten>("whiten"),
    choice<&Options::missing, parse_missing>("missing"),
    optional_number<&Options::missing_values>("missing_values"),
    {"n_jobs", read_jobs, write_optional<&Options::n_jobs>},

    {"n_components", read_components, write_components},
    choice<&Options::svd_solver, parse_solver>("svd_solver"),
    {"random_state", read_seed, write_optional<&Options::random_state>},
    number<&Options::tol>("tol"),
    {"iterated_power", read_iterations, write_iterations},
    {"n_oversamples", read_oversamples, write_plain<&Options::n_oversamples>},
    flag<&Options::center>("center"),
    {"standardize", read_standardize, write_standardize},
    optional_number<&Options::clip>("clip"),
    flag<&Options::robust>("robust"),
    optional_number<&Options::halflife>("halflife"),
    number<&Options::ridge>("ridge"),
    {"_all_ratios", flag<&Options::all_ratios>("").read},

    // These change no result, but a mistake in one should not pass unnoticed.
    {"power_iteration_normalizer", check_normalizer},
    {"batch_size", check_batch_size},
    {"copy", check_flag},
    {"progress", check_flag},
};

/// The name of table[i] as a Python string. They are made once: small fits take only microseconds.
PyObject* key(std::size_t i) {
  static PyObject* keys[std::size(table)];
  if (keys[i] == nullptr) keys[i] = PyUnicode_InternFromString(table[i].name);
  return keys[i];
}

/// Null if there is no such parameter.
py::object look_up(py::handle parameters, PyObject* name) {
  if (PyDict_Check(parameters.ptr()))
    return py::reinterpret_borrow<py::object>(PyDict_GetItem(parameters.ptr(), name));
  auto value = py::reinterpret_steal<py::object>(PyObject_GetAttr(parameters.ptr(), name));
  if (!value) {
    if (PyErr_ExceptionMatches(PyExc_AttributeError) == 0) throw py::error_already_set();
    PyErr_Clear();
  }
  return value;
}

Options read_first(std::size_t count, py::handle parameters, py::handle progress) {
  Options options;
  for (std::size_t i = 0; i < count; ++i) {
    if (py::object value = look_up(parameters, key(i)))
      table[i].read(Value(table[i].name, std::move(value)), options);
  }
  options.progress = interruptible(progress);
  return options;
}

}  // namespace

Progress interruptible(py::handle progress) {
  return [progress](const char* stage, double done) {
    const auto report = [&] {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      if (!progress.is_none()) progress(stage, done);
    };
    progress_gate.pass([&] { with_gil(report); });
  };
}

Options call_options(py::handle parameters, py::handle progress) {
  return read_first(call_parameters, parameters, progress);
}

Options fit_options(py::handle parameters, py::handle progress) {
  return read_first(std::size(table), parameters, progress);
}

py::dict parameters_of(const Options& options) {
  py::dict parameters;
  for (const Parameter& parameter : table) {
    if (parameter.write != nullptr) parameters[parameter.name] = parameter.write(options);
  }
  return parameters;
}

}  // namespace eigenpca::python
