// Steps that a daemon thread must not be in when Python exits. The exit waits for those that have
// begun, and other threads begin no more.
#pragma once

#include <atomic>
#include <thread>

namespace eigenpca::python {

class Gate {
 public:
  /// Runs work() and returns true, unless another thread has closed the gate.
  template <class Work>
  bool pass(const Work& work) {
    struct Visit {
      std::atomic<int>& inside;
      ~Visit() { --inside; }
    };
    ++inside_;
    const Visit visit{inside_};
    const std::thread::id closer = closer_;
    const bool is_open = closer == std::thread::id() || closer == std::this_thread::get_id();
    if (is_open) work();
    return is_open;
  }

  void close();
  /// For a forked child, which has no other thread.
  void forget_visitors() { inside_ = 0; }

 private:
  std::atomic<int> inside_{0};
  std::atomic<std::thread::id> closer_{std::thread::id()};
};

/// At exit OpenBLAS frees its buffers, and a thread that is still using them crashes.
inline Gate lapack_gate;

/// Progress is reported from inside parallel loops. Windows' Python ends a thread that asks for the
/// GIL too late without unwinding it, and the loop's other threads would wait for it for ever.
inline Gate progress_gate;

void close_gates_at_exit();

}  // namespace eigenpca::python
