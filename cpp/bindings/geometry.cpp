// The submodule _core.geometry. A result comes back as the tuple of its fields.
#include <memory>

#include "arrays.hpp"
#include "bindings.hpp"
#include "eigenpca/geometry_plain.hpp"
#include "gil.hpp"
#include "parameters.hpp"

namespace eigenpca::python {
namespace {

using PackedDoubles = py::array_t<double, py::array::c_style | py::array::forcecast>;
using Integers = py::array_t<std::int64_t, py::array::c_style | py::array::forcecast>;

/// Turns fields into Python objects. Arrays use the result's memory, which `owner` keeps alive.
class Wrapper {
 public:
  explicit Wrapper(py::handle owner) : owner_(owner) {}

  template <class Result, class = decltype(std::declval<Result&>().fields())>
  py::object operator()(Result& result) const {
    return std::apply([&](auto&... field) { return py::make_tuple((*this)(field)...); },
                      result.fields());
  }
  py::object operator()(double value) const { return py::float_(value); }
  py::object operator()(bool value) const { return py::bool_(value); }
  py::object operator()(Reliability value) const { return py::str(name_of(value)); }
  py::object operator()(plain::Matrix& m) const { return array(m.values, {m.rows, m.cols}); }
  py::object operator()(plain::Stack& s) const {
    return array(s.values, {s.count, s.rows, s.cols});
  }

  template <class T>
  py::object operator()(std::vector<T>& values) const {
    if constexpr (std::is_arithmetic_v<T>) {
      return array(values, {static_cast<Index>(values.size())});
    } else {
      py::list items;
      for (T& value : values) items.append((*this)(value));
      return std::move(items);
    }
  }

 private:
  // py::array's constructor allocates twice for the shape, which a 300-point call would notice.
  template <class T>
  py::object array(std::vector<T>& values, std::initializer_list<Py_intptr_t> shape) const {
    using Element = std::conditional_t<std::is_same_v<T, std::uint8_t>, bool, T>;
    using Api = py::detail::npy_api;
    const Api& api = Api::get();
    auto result = py::reinterpret_steal<py::object>(api.PyArray_NewFromDescr_(
        api.PyArray_Type_, py::dtype::of<Element>().release().ptr(), static_cast<int>(shape.size()),
        const_cast<Py_intptr_t*>(shape.begin()), nullptr, values.data(),
        values.empty() ? 0 : Api::NPY_ARRAY_WRITEABLE_, nullptr));
    if (!result || api.PyArray_SetBaseObject_(result.ptr(), owner_.inc_ref().ptr()) != 0) {
      throw py::error_already_set();
    }
    return result;
  }

  py::handle owner_;
};

/// Calls compute() without the GIL and wraps what it returns.
template <class Compute>
py::object run(const Compute& compute) {
  using Result = decltype(compute());
  std::unique_ptr<Result> result;
  {
    const GilRelease released;
    result = std::make_unique<Result>(compute());
  }
  const py::capsule owner(result.get(), [](void* held) { delete static_cast<Result*>(held); });
  return Wrapper(owner)(*result.release());
}

RunOptions run_options(int n_jobs) { return {n_jobs, interruptible(Py_None)}; }

/// Empty for None.
std::vector<double> numbers(const py::object& vector) {
  if (vector.is_none()) return {};
  const PackedDoubles values(vector);
  return {values.data(), values.data() + values.size()};
}

/// `orient` is None, a vector, or the name of the function's one `named` rule.
Orient orient_of(const py::object& orient, Orient::Rule named) {
  if (py::isinstance<py::str>(orient)) return named;
  Orient rule = orient.is_none() ? Orient::positive : Orient::along;
  rule.reference = numbers(orient);
  return rule;
}

AxesOptions axes_options(const py::object& robust, bool standardize, const py::object& orient,
                         double max_outliers, const py::object& weights, int n_jobs) {
  const Robust method = robust.is_none() ? Robust::none : parse_robust(py::str(robust));
  return {run_options(n_jobs), method,          standardize, orient_of(orient, Orient::skew),
          max_outliers,        numbers(weights)};
}

/// Binds a function that takes only points.
template <class Result>
auto of_points(Result (*function)(const DenseView&, const RunOptions&)) {
  return [function](const py::array& points, int n_jobs) {
    return run([&, view = dense_view(points)] { return function(view, run_options(n_jobs)); });
  };
}

}  // namespace

void bind_geometry(py::module_& module) {
  py::module_ geometry = module.def_submodule("geometry");
  geometry.def("principal_axes", [](const py::array& points, const py::object& robust,
                                    bool standardize, const py::object& orient, double max_outliers,
                                    const py::object& weights, int n_jobs) {
    const AxesOptions options =
        axes_options(robust, standardize, orient, max_outliers, weights, n_jobs);
    return run([&, view = dense_view(points)] { return plain::principal_axes(view, options); });
  });
  geometry.def("grouped_axes",
               [](const py::array& points, const Integers& labels, const py::object& robust,
                  bool standardize, const py::object& orient, double max_outliers,
                  const py::object& weights, int n_jobs) {
                 const AxesOptions options =
                     axes_options(robust, standardize, orient, max_outliers, weights, n_jobs);
                 return run([&, view = dense_view(points)] {
                   return plain::grouped_axes(view, labels.data(), labels.size(), options);
                 });
               });
  geometry.def("bounding_box", [](const py::array& points, const py::object& up, int n_jobs) {
    const BoxOptions options{run_options(n_jobs), numbers(up)};
    return run([&, view = dense_view(points)] { return plain::bounding_box(view, options); });
  });
  geometry.def(
      "local_pca", [](const py::array& points, const py::object& at, Index k,
                      const py::object& radius, const py::object& max_neighbours, bool weighted,
                      const py::object& viewpoint, const py::object& orient, int n_jobs) {
        LocalOptions options{run_options(n_jobs), {}, weighted,
                             numbers(viewpoint),  {}, orient_of(orient, Orient::consistent)};
        if (!radius.is_none()) options.radius = radius.cast<double>();
        if (!max_neighbours.is_none()) options.max_neighbours = max_neighbours.cast<Index>();
        const py::array places = at.is_none() ? points : at.cast<py::array>();
        return run([&, view = dense_view(points), queries = dense_view(places),
                    elsewhere = !at.is_none()] {
          return plain::local_pca(view, elsewhere ? &queries : nullptr, k, options);
        });
      });
  geometry.def("direction_field", [](const py::array& points, Index k, int n_jobs) {
    return run([&, view = dense_view(points)] {
      return plain::direction_field(view, k, run_options(n_jobs));
    });
  });
  geometry.def("align", [](const py::array& source, const py::array& target, bool refine,
                           double overlap, int n_jobs) {
    AlignOptions options = run_options(n_jobs);
    options.refine = refine;
    options.overlap = overlap;
    return run([&, from = dense_view(source), to = dense_view(target)] {
      return plain::align(from, to, options);
    });
  });
  geometry.def("mcd", of_points(plain::mcd));
  geometry.def("branches", of_points(plain::branches));
  geometry.def("ellipse", [](const PackedDoubles& mean, const PackedDoubles& axes,
                             const PackedDoubles& eigenvalues, double n_sigma, Index count) {
    const Index d = mean.size();
    if (d < 2 || axes.size() != d * d || eigenvalues.size() != d) {
      throw py::value_error("The mean, axes and eigenvalues are not of one dimension.");
    }
    return run([&] {
      return plain::ellipse(d, mean.data(), axes.data(), eigenvalues.data(), n_sigma, count);
    });
  });
}

}  // namespace eigenpca::python
