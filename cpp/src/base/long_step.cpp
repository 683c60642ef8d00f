#include "base/long_step.hpp"

#include <pthread.h>

#include <cstdlib>
#include <future>
#include <thread>

#include "base/parallel.hpp"

namespace eigenpca::detail {
namespace {

constexpr std::chrono::milliseconds pause(20);
std::atomic<int> running{0};

/// LAPACK must not be unloaded under a step that was left to finish.
void wait_at_exit() {
  pthread_atfork(nullptr, nullptr, [] { running = 0; });
  std::atexit([] {
    while (running > 0) std::this_thread::sleep_for(pause);
  });
}

}  // namespace

bool long_step(Index order, std::function<bool()> step) {
  if (order <= 1000 || !can_be_cancelled()) return step();
  static std::once_flag once;
  std::call_once(once, wait_at_exit);
  std::packaged_task<bool()> task(std::move(step));
  std::future<bool> result = task.get_future();
  std::thread([task = std::move(task)]() mutable {
    task();
    --running;
  }).detach();
  ++running;
  while (result.wait_for(pause) != std::future_status::ready) checkpoint();
  return result.get();
}

}  // namespace eigenpca::detail
