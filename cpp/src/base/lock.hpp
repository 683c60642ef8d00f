// Locks that cannot hang a forked child, in which only the thread that forked lives on.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace eigenpca::detail {

/// A recursive mutex for long work.
class ForkAwareMutex {
 public:
  /// Both throw std::runtime_error in a forked child if a thread that was left behind held it:
  /// what it guards may then be half changed.
  void lock();
  bool try_lock();
  void unlock();

  /// Whether this thread, which holds it, has locked it more than once.
  bool is_nested() const { return depth_ > 1; }

 private:
  bool acquire(bool wait);

  std::mutex mutex_;
  /// The threads that hold or await `mutex_`, and in the high half the forks before they came.
  std::atomic<std::uint64_t> users_{0};
  std::atomic<std::uint64_t> owner_{0};
  int depth_ = 0;
};

/// A mutex for copying or swapping a few of `object`'s pointers. A fork waits until it is free, so
/// a child can always take it. Other objects share it: take no other lock while holding it.
std::mutex& brief_mutex(const void* object);

}  // namespace eigenpca::detail
