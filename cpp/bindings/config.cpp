#include "eigenpca/config.hpp"

#include <cstring>

#include "bindings.hpp"
#include "gil.hpp"

namespace eigenpca::python {
namespace {

namespace py = pybind11;

/// A capsule's name is its function's C signature, which shows whether its integers are 32-bit.
template <class Function>
void take(const py::dict& routines, const char* name, Function*& slot) {
  const py::capsule capsule = routines[name];
  if (std::strstr(capsule.name(), " int *") != nullptr)
    slot = reinterpret_cast<Function*>(capsule.get_pointer());
}

Lapack scipy_lapack() {
  return with_gil([] {
    const py::dict routines =
        py::module_::import("scipy.linalg.cython_lapack").attr("__pyx_capi__");
    Lapack lapack;
    take(routines, "dsyevd", lapack.dsyevd);
    take(routines, "dgesdd", lapack.dgesdd);
    return lapack;
  });
}

}  // namespace

void bind_config(py::module_& module) {
  if (config().lapack == "Eigen") set_lapack("SciPy", scipy_lapack);
  module.def("config", [] {
    using namespace py::literals;
    const Config c = config();
    return py::dict("version"_a = c.version, "isa"_a = c.isa, "available_isa"_a = c.available_isa,
                    "threads"_a = c.threads, "openmp"_a = c.openmp, "blas"_a = c.blas,
                    "lapack"_a = c.lapack, "eigen"_a = c.eigen);
  });
}

}  // namespace eigenpca::python
