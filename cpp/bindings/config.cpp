#include "eigenpca/config.hpp"

#include <atomic>
#include <cstring>

#include "bindings.hpp"
#include "exit.hpp"
#include "gil.hpp"

namespace eigenpca::python {
namespace {

namespace py = pybind11;

template <auto Slot, class... Arguments>
struct Counted {
  static inline std::atomic<void (*)(Arguments...)> routine{nullptr};

  static void call(Arguments... arguments) {
    if (!lapack_gate.pass([&] { routine.load()(arguments...); })) sleep_for_ever();
  }
};

template <auto Slot, class... Arguments>
void set_counted(void (*&slot)(Arguments...), void* routine) {
  Counted<Slot, Arguments...>::routine = reinterpret_cast<void (*)(Arguments...)>(routine);
  slot = Counted<Slot, Arguments...>::call;
}

/// A capsule's name is its function's C signature, which shows whether its integers are 32-bit.
template <auto Slot>
void take(const py::dict& routines, const char* name, Lapack& lapack) {
  const py::capsule capsule = routines[name];
  if (std::strstr(capsule.name(), " int *") != nullptr)
    set_counted<Slot>(lapack.*Slot, capsule.get_pointer());
}

Lapack scipy_lapack() {
  return with_gil([] {
    const py::dict routines =
        py::module_::import("scipy.linalg.cython_lapack").attr("__pyx_capi__");
    Lapack lapack;
    take<&Lapack::dsyevd>(routines, "dsyevd", lapack);
    take<&Lapack::dgesdd>(routines, "dgesdd", lapack);
    take<&Lapack::dstedc>(routines, "dstedc", lapack);
    take<&Lapack::dormtr>(routines, "dormtr", lapack);
    return lapack;
  });
}

}  // namespace

void bind_config(py::module_& module) {
  if (config().lapack == "Eigen") set_lapack("SciPy", scipy_lapack);
  close_gates_at_exit();
  module.def("config", [] {
    using namespace py::literals;
    const Config c = config();
    return py::dict("version"_a = c.version, "isa"_a = c.isa, "available_isa"_a = c.available_isa,
                    "threads"_a = c.threads, "openmp"_a = c.openmp, "blas"_a = c.blas,
                    "lapack"_a = c.lapack, "eigen"_a = c.eigen);
  });
}

}  // namespace eigenpca::python
