#ifndef _WIN32
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <limits>
#include <sstream>

#include "base/cgroup.hpp"
#include "base/os.hpp"
#include "base/paths.hpp"

namespace eigenpca::detail::os {
namespace {

namespace fs = std::filesystem;

double page_bytes() { return static_cast<double>(sysconf(_SC_PAGESIZE)); }

double address_space_limit() {
  double bytes = std::numeric_limits<double>::infinity();
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
    }
  }
  return bytes;
}

/// Resident memory that no file backs, so that the system cannot take it back. 0 if not on Linux.
double private_bytes() {
  double mapped = 0;
  double resident = 0;
  double shared = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> shared;
  return (resident - shared) * page_bytes();
}

int allowed_cpus() {
#ifdef __linux__
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

bool forked_before_loading() noexcept {
  constexpr unsigned forked_without_exec = 0x40;  // PF_FORKNOEXEC of linux/sched.h
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  // The flags are the seventh field after the program's name, which may itself hold anything.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int field = 0; field < 6; ++field) fields >> line;
  unsigned flags = 0;
  fields >> flags;
  return (flags & forked_without_exec) != 0;
}

std::atomic<bool> forked{forked_before_loading()};
[[maybe_unused]] const bool watching = on_fork(nullptr, nullptr, [] { forked = true; });

/// A file that is open for writing. Failures throw, and name the path that the caller gave.
class Output {
 public:
  Output(const fs::path& path, int flags, mode_t mode, const fs::path& shown)
      : shown_(shown), descriptor_(open(path.c_str(), flags | O_WRONLY | O_CLOEXEC, mode)) {
    check(descriptor_);
  }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() { close(descriptor_); }

  void write(std::string_view bytes) const {
    constexpr std::size_t most = 1U << 30U;  // macOS refuses 2 GiB at once
    while (!bytes.empty()) {
      const ssize_t count = ::write(descriptor_, bytes.data(), std::min(bytes.size(), most));
      if (count < 0 && errno == EINTR) continue;
      check(count);
      bytes.remove_prefix(static_cast<std::size_t>(count));
    }
  }

  void take_access_from(const struct stat& old) const {
    mode_t mode = old.st_mode & 0777U;
    if (fchown(descriptor_, old.st_uid, old.st_gid) != 0 &&
        fchown(descriptor_, static_cast<uid_t>(-1), old.st_gid) != 0) {
      // The file is now another group's, which must gain nothing that everyone did not have.
      mode &= ~S_IRWXG | (mode & S_IRWXO) << 3U;
    }
    fchmod(descriptor_, mode);  // FAT has no modes, and refuses
  }

  void sync() const { check(fsync(descriptor_)); }

  void check(ssize_t result) const {
    if (result < 0) fail_on(shown_, errno);
  }

 private:
  const fs::path& shown_;
  int descriptor_;
};

/// Makes a new name survive a loss of power. Not every folder can be read or synced, and the file
/// is in place by now, so a failure is not reported.
void sync_folder_of(const fs::path& path) {
  const int folder = open((path.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

/// Whether this is a name such as /dev/fd/3, which stands for a file that is already open.
bool names_a_descriptor(const fs::path& path) {
  std::error_code absent;
  const fs::path folder = fs::canonical(path.parent_path(), absent);
  return folder == "/dev/fd" || folder.native().rfind("/proc/", 0) == 0;
}

}  // namespace

double memory_limit() {
  const double physical = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * page_bytes();
  return std::min({physical, address_space_limit(), group_limits().bytes});
}

double memory_left() {
  return std::clamp(group_limits().bytes - private_bytes(), 0.0, memory_limit());
}

bool address_space_is_limited() { return std::isfinite(address_space_limit()); }

void advise_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  const auto page = static_cast<std::size_t>(page_bytes());
  if (std::align(page, page, data, bytes) != nullptr) {
    madvise(data, bytes / page * page, MADV_HUGEPAGE);
  }
#endif
}

Cpus cpus() {
  static std::atomic<double> quota{0};  // read once, with no lock for a fork to leave held
  if (quota == 0) quota = std::ceil(group_limits().cpus);
  const int allowed = allowed_cpus();
  return {allowed, static_cast<int>(std::min<double>(allowed, quota))};
}

bool is_forked() { return forked; }

bool on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept {
  pthread_atfork(before, in_parent, in_child);
  return true;
}

void keep_for_thread(std::shared_ptr<void> object) {
  thread_local std::vector<std::shared_ptr<void>> kept;
  kept.push_back(std::move(object));
}

std::FILE* open_to_read(const fs::path& path) { return std::fopen(path.c_str(), "rbe"); }

void write_file(const fs::path& path, std::string_view bytes) {
  const std::vector<fs::path> chain = chain_of_links(path);
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists &&
      (!S_ISREG(old.st_mode) || std::any_of(chain.begin(), chain.end(), names_a_descriptor))) {
    return Output(path, O_TRUNC | O_NOCTTY, 0, path).write(bytes);
  }
  const fs::path temporary = temporary_beside(chain.back());
  // Nobody else may open it before it has the old file's permissions.
  const Output file(temporary, O_CREAT | O_EXCL, exists ? 0600 : 0666, path);
  try {
    if (exists) file.take_access_from(old);
    file.write(bytes);
    file.sync();
    file.check(rename(temporary.c_str(), chain.back().c_str()));
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
  sync_folder_of(chain.back());
}

}  // namespace eigenpca::detail::os
#endif
