#include "exit.hpp"

#include "gil.hpp"

namespace eigenpca::python {

void Gate::close() {
  closer_ = std::this_thread::get_id();
  while (inside_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void close_gates_at_exit() {
  namespace py = pybind11;
  // The first runs while other threads can still take the GIL, and the second after the rest.
  py::module_::import("atexit").attr("register")(
      py::cpp_function([] { without_gil([] { progress_gate.close(); }); }));
  Py_AtExit([] { lapack_gate.close(); });
  const py::module_ os = py::module_::import("os");
  if (!py::hasattr(os, "register_at_fork")) return;
  os.attr("register_at_fork")(py::arg("after_in_child") = py::cpp_function([] {
                                lapack_gate.forget_visitors();
                                progress_gate.forget_visitors();
                              }));
}

}  // namespace eigenpca::python
