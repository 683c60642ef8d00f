#include "base/parallel.hpp"

#include <cstdlib>
#include <exception>
#include <mutex>
#include <string_view>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/os.hpp"
#include "base/pool.hpp"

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
thread_local bool in_loop = false;

// A process that forks with the library loaded is most often starting a worker for each CPU.
std::atomic<bool> forked_since_loading{false};
[[maybe_unused]] const bool watching =
    os::on_fork(nullptr, nullptr, [] { forked_since_loading = true; });

/// OpenMP and OpenBLAS hang in a forked child, waiting for threads that were left behind, and end
/// the process if they cannot get memory for a thread.
bool other_pools_are_safe() { return !os::is_forked() && !os::address_space_is_limited(); }

/// OMP_NUM_THREADS, or 0.
int threads_in_environment() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  return text != nullptr ? std::max(0, static_cast<int>(std::strtol(text, nullptr, 10))) : 0;
}

/// How many threads OpenMP or a BLAS would start: they know nothing of a container's quota.
int customary_threads() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return threads_in_environment() > 0 ? threads_in_environment() : os::cpus().allowed;
#endif
}

int default_threads() {
  if (forked_since_loading) return 1;
  const int threads = customary_threads();
  const os::Cpus cpus = os::cpus();
  const bool chosen = threads != cpus.allowed || threads_in_environment() > 0;
  return chosen ? threads : cpus.within_quota;
}

bool in_parallel() {
#ifdef _OPENMP
  if (omp_in_parallel() != 0) return true;
#endif
  return in_loop;
}

int threads_allowed(int n_jobs) {
  constexpr int most_threads = 1024;
  if (in_parallel()) return 1;
  if (n_jobs < 0) n_jobs = std::max(1, os::cpus().within_quota + 1 + n_jobs);
  return std::min(n_jobs > 0 ? n_jobs : default_threads(), most_threads);
}

/// OpenBLAS's threads spin for this long after the caller's last product. Two of OpenMP's may then
/// share a core, and spin away a time slice at every barrier; the pool waits for no absent thread.
constexpr std::chrono::milliseconds blas_spin(100);

/// The pool's threads would inherit that one core.
[[maybe_unused]] bool is_bound_to_a_core() {
#if defined(_OPENMP) && _OPENMP >= 201307
  return omp_get_proc_bind() != omp_proc_bind_false;
#else
  return false;
#endif
}

/// Calls work(false) on this thread and work(true) on up to threads - 1 others.
void run_team(int threads, [[maybe_unused]] bool early, FunctionRef<void(bool)> work) {
#ifdef _OPENMP
  if (has_openmp() && other_pools_are_safe() && (!early || is_bound_to_a_core())) {
#pragma omp parallel num_threads(threads)
    work(omp_get_thread_num() != 0);
    return;
  }
#endif
  run_with_helpers(threads - 1, work);
}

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

std::chrono::steady_clock::duration Call::age() {
  const auto now = std::chrono::steady_clock::now();
  if (first_loop_ == decltype(now){}) first_loop_ = now;
  return now - first_loop_;
}

bool has_openmp() {
#ifdef _OPENMP
  const char* setting = std::getenv("EIGENPCA_OPENMP");
  return setting == nullptr || std::string_view(setting) != "0";
#else
  return false;
#endif
}

int thread_limit() { return threads_allowed(current != nullptr ? current->n_jobs_ : 0); }

bool threads_unrestricted() {
  return other_pools_are_safe() && !in_parallel() && thread_limit() >= customary_threads();
}

int threads_for(double seconds) {
  constexpr double least_per_thread = 40e-6;
  const double useful = seconds / least_per_thread;
  return useful < 2 ? 1 : static_cast<int>(std::min<double>(useful, thread_limit()));
}

void parallel_for(Index tasks, int threads, FunctionRef<void(Index)> body) {
  if (threads <= 1 || tasks <= 1 || in_loop) {
    for (Index task = 0; task < tasks; ++task) body(task);
    return;
  }
  Call* const call = current;
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  std::atomic<Index> next{0};
  run_team(threads, call == nullptr || call->age() < blas_spin, [&](bool is_helper) {
    Call* const previous = std::exchange(current, call);
    is_worker = is_helper;
    in_loop = true;
    try {
      for (Index task = next++; task < tasks && !failed; task = next++) body(task);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
      if (call != nullptr) call->cancelled_ = true;
    }
    current = previous;
    is_worker = in_loop = false;
  });
  if (failure) std::rethrow_exception(failure);
}

void begin_stage(const char* name) {
  if (current == nullptr || is_worker) return;
  current->stage_ = name;
  if (current->holds_ == 0) current->done_ = 0;
}

HoldProgress::HoldProgress() {
  if (current != nullptr) ++current->holds_;
}

HoldProgress::~HoldProgress() {
  if (current != nullptr) --current->holds_;
}

bool can_be_cancelled() {
  return current != nullptr && current->progress_ != nullptr && *current->progress_;
}

void checkpoint(double done) {
  Call* const call = current;
  if (call == nullptr) return;
  if (call->cancelled_) throw Cancelled{};
  if (is_worker || !can_be_cancelled()) return;
  if (done >= 0 && call->holds_ == 0) call->done_ = done;
  const auto now = std::chrono::steady_clock::now();
  if (call->reported_ == decltype(now){}) call->reported_ = now;
  if (now - call->reported_ < std::chrono::milliseconds(100)) return;
  call->reported_ = now;
  (*call->progress_)(call->stage_, call->done_);
}

}  // namespace eigenpca::detail
