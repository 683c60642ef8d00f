#include "base/pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/os.hpp"

namespace eigenpca::detail {
namespace {

/// Waits for `ready` without sleeping, but for no longer than a few wake-ups would take. The loops
/// of an iterative solver follow each other more closely than that.
template <class Ready>
void spin_until(const Ready& ready) {
  constexpr std::chrono::microseconds patience(200);
  const auto start = std::chrono::steady_clock::now();
  while (!ready() && std::chrono::steady_clock::now() - start < patience) std::this_thread::yield();
}

class Pool {
 public:
  void run(int helpers, FunctionRef<void(bool)> work) {
    Job job{work};
    std::unique_lock lock(mutex_);
    grow(helpers);
    const int invited = std::min(helpers, threads_);
    invitations_.insert(invitations_.end(), invited, &job);
    has_invitations_ = !invitations_.empty();
    lock.unlock();
    for (int i = 0; i < invited; ++i) invited_.notify_one();

    work(false);

    lock.lock();
    invitations_.erase(std::remove(invitations_.begin(), invitations_.end(), &job),
                       invitations_.end());
    has_invitations_ = !invitations_.empty();
    wait(lock, finished_, [&] { return job.helping == 0; });
  }

 private:
  struct Job {
    FunctionRef<void(bool)> work;
    std::atomic<int> helping{0};
  };

  template <class Ready>
  static void wait(std::unique_lock<std::mutex>& lock, std::condition_variable& signal,
                   const Ready& ready) {
    if (ready()) return;
    lock.unlock();
    spin_until(ready);
    lock.lock();
    signal.wait(lock, ready);
  }

  void grow(int wanted) {
    try {
      for (; threads_ < wanted; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
    }
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      wait(lock, invited_, [&] { return has_invitations_.load(); });
      Job* const job = invitations_.back();
      invitations_.pop_back();
      has_invitations_ = !invitations_.empty();
      ++job->helping;
      lock.unlock();
      job->work(true);
      lock.lock();
      if (--job->helping == 0) finished_.notify_all();
    }
  }

  std::mutex mutex_;  // guards every change below; the atomics are also read without it
  std::condition_variable invited_;
  std::condition_variable finished_;
  std::vector<Job*> invitations_;  // one for each helper that a job could still use
  std::atomic<bool> has_invitations_{false};
  int threads_ = 0;
};

// It is never destroyed, since another thread may be in a call while the program exits. A forked
// child has none of its threads, and makes another.
std::atomic<Pool*> shared{nullptr};
[[maybe_unused]] const bool guarding_pool = os::on_fork(nullptr, nullptr, [] { shared = nullptr; });

}  // namespace

void run_with_helpers(int helpers, FunctionRef<void(bool)> work) {
  Pool* pool = shared;
  if (pool == nullptr) {
    auto fresh = std::make_unique<Pool>();
    if (shared.compare_exchange_strong(pool, fresh.get())) pool = fresh.release();
  }
  pool->run(helpers, work);
}

}  // namespace eigenpca::detail
