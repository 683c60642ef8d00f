// Releasing and retaking the GIL in a way that lets Python exit while a daemon thread is in a call.
//
// Python ends such a thread when it next asks for the GIL, by unwinding its stack, which C++ frames
// do not survive: pybind11's own guards abort the process. Here the thread sleeps until the process
// is gone, as it does by itself from Python 3.14.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <exception>
#include <thread>
#include <utility>

namespace eigenpca::python {

[[noreturn]] inline void sleep_for_ever() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

/// Returns work(), unless Python ends the thread in it.
template <class Work>
auto unless_ended(const Work& work) {
  try {
    return work();
  } catch (...) {
    if (!std::current_exception()) sleep_for_ever();  // it is no C++ exception
    throw;
  }
}

/// Releases the GIL while it lives. It also serves in pybind11::call_guard.
class GilRelease {
 public:
  GilRelease() : outer_(std::exchange(released(), PyEval_SaveThread())) {}
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  ~GilRelease() {
    unless_ended([&] { PyEval_RestoreThread(std::exchange(released(), outer_)); });
  }

  /// This thread's state while it is without the GIL, and otherwise null.
  static PyThreadState*& released() {
    thread_local PyThreadState* state = nullptr;
    return state;
  }

 private:
  PyThreadState* outer_;
};

template <class Work>
auto without_gil(const Work& work) {
  const GilRelease release;
  return work();
}

/// Returns work(), run with the GIL, on any thread. The result must hold no Python object.
template <class Work>
auto with_gil(const Work& work) {
  PyThreadState* const state = GilRelease::released();
  if (state == nullptr) {
    return unless_ended([&] {
      const pybind11::gil_scoped_acquire gil;
      return unless_ended(work);
    });
  }
  // Unlike gil_scoped_acquire, this reads nothing of an interpreter that may be gone.
  unless_ended([&] { PyEval_RestoreThread(state); });
  GilRelease::released() = nullptr;
  struct Return {
    ~Return() { GilRelease::released() = PyEval_SaveThread(); }
  } const on_leaving;
  return unless_ended(work);
}

}  // namespace eigenpca::python
