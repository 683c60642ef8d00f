#pragma once

#include <memory>

#include "base/os.hpp"

namespace eigenpca::detail {

/// This thread's one T, made on the heap at its first use. A large thread_local would be taken from
/// the stack of every thread in the process. Give each use a type of its own.
template <class T>
T& per_thread() {
  thread_local T* object = nullptr;
  if (object == nullptr) {
    const auto made = std::make_shared<T>();
    os::keep_for_thread(made);
    object = made.get();
  }
  return *object;
}

}  // namespace eigenpca::detail
