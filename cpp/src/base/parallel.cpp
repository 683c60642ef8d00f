#include "base/parallel.hpp"

#include <exception>
#include <mutex>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

#ifdef EIGENPCA_OPENBLAS
extern "C" int openblas_get_num_threads();
extern "C" void openblas_set_num_threads(int);
#endif

namespace eigenpca::detail {
namespace {

/// Unwinds a task whose sibling has failed; the sibling's exception is the one that is rethrown.
struct Cancelled : std::exception {};

thread_local Call* current = nullptr;
thread_local bool is_worker = false;

#ifdef _OPENMP
// libgomp's threads do not survive a fork, and a child that waits for them hangs.
std::atomic<bool> forked{false};
const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

int threads_allowed(int n_jobs) {
  if (forked || omp_in_parallel() != 0) return 1;
  if (n_jobs == 0) return omp_get_max_threads();
  return std::clamp(n_jobs > 0 ? n_jobs : omp_get_num_procs() + 1 + n_jobs, 1, 1024);
}
bool on_worker_thread() { return omp_get_thread_num() != 0; }
#else
int threads_allowed(int /*n_jobs*/) { return 1; }
bool on_worker_thread() { return false; }
#endif

/// OpenBLAS's own pool would fight with OpenMP's, so it is held to one thread while any call runs.
void count_calls([[maybe_unused]] int change) {
#ifdef EIGENPCA_OPENBLAS
  static std::mutex mutex;
  static int calls = 0;
  static int setting = 1;
  const std::scoped_lock lock(mutex);
  if (calls == 0) setting = openblas_get_num_threads();
  calls += change;
  openblas_set_num_threads(calls == 0 ? setting : 1);
#endif
}

}  // namespace

Call::Call(int n_jobs, const Progress* progress)
    : n_jobs_(n_jobs), progress_(progress), outer_(std::exchange(current, this)) {
  count_calls(1);
}

Call::~Call() {
  count_calls(-1);
  current = outer_;
}

bool has_openmp() {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

int thread_limit() { return threads_allowed(current != nullptr ? current->n_jobs_ : 0); }

bool threads_unrestricted() { return thread_limit() >= threads_allowed(0); }

int threads_for(double seconds) {
  constexpr double least_per_thread = 40e-6;
  const double useful = seconds / least_per_thread;
  return useful < 2 ? 1 : static_cast<int>(std::min<double>(useful, thread_limit()));
}

void parallel_for(Index tasks, int threads, FunctionRef<void(Index)> body) {
  if (threads <= 1 || tasks <= 1) {
    for (Index task = 0; task < tasks; ++task) body(task);
    return;
  }
  Call* const call = current;
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  std::atomic<Index> next{0};
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
#endif
  {
    Call* const previous = std::exchange(current, call);
    const bool was_worker = std::exchange(is_worker, is_worker || on_worker_thread());
    try {
      for (Index task = next++; task < tasks && !failed; task = next++) body(task);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
      if (call != nullptr) call->cancelled_ = true;
    }
    current = previous;
    is_worker = was_worker;
  }
  if (failure) std::rethrow_exception(failure);
}

void begin_stage(const char* name) {
  if (current == nullptr || is_worker) return;
  current->stage_ = name;
  current->done_ = 0;
}

bool can_be_cancelled() {
  return current != nullptr && current->progress_ != nullptr && *current->progress_;
}

void checkpoint(double done) {
  Call* const call = current;
  if (call == nullptr) return;
  if (call->cancelled_) throw Cancelled{};
  if (is_worker || !can_be_cancelled()) return;
  if (done >= 0) call->done_ = done;
  const auto now = std::chrono::steady_clock::now();
  if (call->reported_ == decltype(now){}) call->reported_ = now;
  if (now - call->reported_ < std::chrono::milliseconds(100)) return;
  call->reported_ = now;
  (*call->progress_)(call->stage_, call->done_);
}

}  // namespace eigenpca::detail
