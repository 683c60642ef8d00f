// Threads, progress and cancellation. Only parallel.cpp knows OpenMP.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

#include "base/function_ref.hpp"
#include "eigenpca/options.hpp"

namespace eigenpca::detail {

/// The half-open interval [begin, begin + size).
struct Range {
  Index begin = 0;
  Index size = 0;
  Index end() const { return begin + size; }
  /// The piece after this one, of a `whole` that is cut into pieces of this size.
  Range next(Range whole) const { return {end(), std::min(size, whole.end() - end())}; }
};

/// Part `part` of `total` items split evenly into `parts`.
inline Range part_of(Index total, Index parts, Index part) {
  const Index base = total / parts;
  const Index extra = total % parts;
  return {part * base + std::min(part, extra), base + (part < extra ? 1 : 0)};
}

/// The settings of one library call. Create one on the stack at each entry point; it governs the
/// functions below on this thread, and on the threads that it starts, until it is destroyed.
class Call {
 public:
  explicit Call(int n_jobs, const Progress* progress = nullptr);
  explicit Call(const Options& options) : Call(options.n_jobs, &options.progress) {}
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

 private:
  /// The time since its first parallel loop, or 0 if this is that loop.
  std::chrono::steady_clock::duration age();

  friend class HoldProgress;
  friend int thread_limit();
  friend void checkpoint(double done);
  friend void begin_stage(const char* name);
  friend bool can_be_cancelled();
  friend void parallel_for(Index tasks, int threads, FunctionRef<void(Index)> body);

  int n_jobs_;
  const Progress* progress_;
  Call* outer_;
  const char* stage_ = "working";
  double done_ = 0;
  int holds_ = 0;
  std::chrono::steady_clock::time_point first_loop_{};
  std::chrono::steady_clock::time_point reported_{};
  std::atomic<bool> cancelled_{false};
};

/// While it lives, checkpoints of the current call repeat the last share that was done.
class HoldProgress {
 public:
  HoldProgress();
  ~HoldProgress();
  HoldProgress(const HoldProgress&) = delete;
  HoldProgress& operator=(const HoldProgress&) = delete;
};

bool has_openmp();  // in this build, and not turned off by EIGENPCA_OPENMP=0

/// How many threads the current call may use. It is 1 inside a parallel region.
int thread_limit();

/// Whether the current call may let a library such as LAPACK start all the threads that it would.
bool threads_unrestricted();

/// How many threads are worth starting for work that takes one core `seconds`.
int threads_for(double seconds);

/// Runs body(0) ... body(tasks - 1) on up to `threads` threads, in no fixed order. The first
/// exception stops the remaining tasks and is rethrown on the caller's thread.
void parallel_for(Index tasks, int threads, FunctionRef<void(Index)> body);

/// Names the work that follows, for the progress callback.
void begin_stage(const char* name);

/// Whether the current call has a progress callback, which may throw.
bool can_be_cancelled();

/// Reports progress and throws if the call was cancelled. Long loops call it every few
/// milliseconds. A negative `done` repeats the last share.
void checkpoint(double done = -1);

/// Calls body(piece) for consecutive pieces of `range`, each of at most `step` items.
template <class Body>
void for_pieces(Range range, Index step, const Body& body) {
  for (Index done = 0; done < range.size; done += step) {
    body(Range{range.begin + done, std::min(step, range.size - done)});
  }
}

/// The same, with a checkpoint between pieces.
template <class Body>
void for_tiles(Range range, Index step, const Body& body) {
  for_pieces(range, step, [&](Range piece) {
    if (piece.begin > range.begin) {
      checkpoint(static_cast<double>(piece.begin - range.begin) / static_cast<double>(range.size));
    }
    body(piece);
  });
}

/// Splits `total` items into one contiguous part for each thread and calls body(part, its range).
/// The split depends on `parts` alone, so sums merged in part order repeat bit for bit.
template <class Body>
void for_parts(Index total, int parts, const Body& body) {
  parallel_for(parts, parts, [&](Index part) { body(part, part_of(total, parts, part)); });
}

}  // namespace eigenpca::detail
