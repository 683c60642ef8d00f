#include "base/lock.hpp"

#include <stdexcept>

#include "base/os.hpp"

namespace eigenpca::detail {
namespace {

/// Each has a cache line of its own. Their number is prime, so that aligned addresses spread.
struct alignas(64) Stripe {
  std::mutex mutex;
};
constexpr std::size_t stripe_count = 17;
Stripe stripes[stripe_count];

constexpr std::uint64_t one_fork = std::uint64_t{1} << 32U;
std::atomic<std::uint64_t> forks{0};

void lock_stripes() {
  for (Stripe& stripe : stripes) stripe.mutex.lock();
}
void unlock_stripes() {
  for (Stripe& stripe : stripes) stripe.mutex.unlock();
}
void start_child() {
  forks += one_fork;
  unlock_stripes();
}
[[maybe_unused]] const bool guarding_stripes =
    os::on_fork(lock_stripes, unlock_stripes, start_child);

/// Not std::thread::id, since a child's new thread may get that of one that was left behind.
std::uint64_t thread_number() {
  static std::atomic<std::uint64_t> threads{0};
  thread_local const std::uint64_t number = ++threads;
  return number;
}

}  // namespace

bool ForkAwareMutex::acquire(bool wait) {
  if (owner_ != thread_number()) {
    std::uint64_t seen = users_;
    std::uint64_t count = 0;
    do {
      count = seen % one_fork;
      if (count > 0 && seen - count != forks) {
        throw std::runtime_error(
            "This process was forked while another thread was changing this model, so its copy is "
            "incomplete. Fork when that call has returned, or start workers with 'spawn'.");
      }
    } while (!users_.compare_exchange_weak(seen, forks + count + 1));
    if (wait) {
      mutex_.lock();
    } else if (!mutex_.try_lock()) {
      --users_;
      return false;
    }
    owner_ = thread_number();
  }
  ++depth_;
  return true;
}

void ForkAwareMutex::lock() { acquire(true); }

bool ForkAwareMutex::try_lock() { return acquire(false); }

void ForkAwareMutex::unlock() {
  if (--depth_ > 0) return;
  owner_ = 0;
  mutex_.unlock();
  --users_;
}

std::mutex& brief_mutex(const void* object) {
  return stripes[reinterpret_cast<std::uintptr_t>(object) % stripe_count].mutex;
}

}  // namespace eigenpca::detail
