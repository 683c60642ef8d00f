#ifdef _WIN32
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <algorithm>
#include <bitset>
#include <cerrno>
#include <memory>

#include "base/os.hpp"
#include "base/paths.hpp"

namespace eigenpca::detail::os {
namespace {

namespace fs = std::filesystem;

using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;

/// The limit on the job object that holds this process, as a container's does, or 0.
double job_memory_limit() {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof job, nullptr);
  const DWORD flags = job.BasicLimitInformation.LimitFlags;
  if ((flags & JOB_OBJECT_LIMIT_PROCESS_MEMORY) != 0) {
    return static_cast<double>(job.ProcessMemoryLimit);
  }
  return (flags & JOB_OBJECT_LIMIT_JOB_MEMORY) != 0 ? static_cast<double>(job.JobMemoryLimit) : 0;
}

void check(bool succeeded, const fs::path& shown) {
  if (succeeded) return;
  const auto error = static_cast<int>(GetLastError());
  if (error == ERROR_SHARING_VIOLATION) fail_on(shown, EACCES);
  const std::error_condition nearest = std::system_category().default_error_condition(error);
  fail_on(shown, nearest.category() == std::generic_category() ? nearest.value() : EIO);
}

/// Null if it fails.
Handle open_to_write(const fs::path& path, DWORD creation, void* security = nullptr) {
  SECURITY_ATTRIBUTES attributes{sizeof attributes, security, FALSE};
  HANDLE file = CreateFileW(path.c_str(), GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                            &attributes, creation, FILE_ATTRIBUTE_NORMAL, nullptr);
  return {file == INVALID_HANDLE_VALUE ? nullptr : file, CloseHandle};
}

void write_all(const Handle& file, std::string_view bytes, const fs::path& shown) {
  constexpr std::size_t most = 1U << 30U;  // a count has 32 bits
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    const auto size = static_cast<DWORD>(std::min(bytes.size(), most));
    check(WriteFile(file.get(), bytes.data(), size, &count, nullptr) != 0, shown);
  }
}

/// The file's access control list, or nothing if there is no such file.
std::vector<char> permissions_of(const fs::path& path) {
  DWORD size = 0;
  GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<char> list(size);
  if (GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, list.data(), size, &size) == 0) {
    list.clear();
  }
  return list;
}

/// Windows cannot replace a file that is open. A reader or a virus scanner soon lets go.
bool move_when_closed(const fs::path& from, const fs::path& to) {
  constexpr int attempts = 50;
  constexpr DWORD pause_milliseconds = 20;
  constexpr DWORD flags = MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH;
  for (int attempt = 1; MoveFileExW(from.c_str(), to.c_str(), flags) == 0; ++attempt) {
    const DWORD error = GetLastError();
    const bool in_use = error == ERROR_SHARING_VIOLATION || error == ERROR_ACCESS_DENIED;
    if (!in_use || attempt == attempts) return false;
    Sleep(pause_milliseconds);
  }
  return true;
}

}  // namespace

double memory_limit() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  const auto physical = static_cast<double>(status.ullTotalPhys);
  const double job = job_memory_limit();
  return job > 0 ? std::min(job, physical) : physical;
}

// Windows refuses the request that would pass a limit, and kills nothing.
double memory_left() { return memory_limit(); }

bool address_space_is_limited() { return job_memory_limit() > 0; }

void advise_huge_pages(void* /*data*/, std::size_t /*bytes*/) {}

Cpus cpus() {
  DWORD_PTR process = 0;
  DWORD_PTR system = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &process, &system);
  // A mask describes one group of 64 CPUs at most.
  const auto count =
      static_cast<int>(process != system ? std::bitset<64>(process).count()
                                         : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
  return {count, count};
}

bool is_forked() { return false; }

bool on_fork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) noexcept {
  return true;
}

void keep_for_thread(std::shared_ptr<void> object) {
  using Kept = std::vector<std::shared_ptr<void>>;
  static const DWORD slot = FlsAlloc([](void* kept) { delete static_cast<Kept*>(kept); });
  if (FlsGetValue(slot) == nullptr && FlsSetValue(slot, new Kept) == 0) throw std::bad_alloc();
  static_cast<Kept*>(FlsGetValue(slot))->push_back(std::move(object));
}

std::FILE* open_to_read(const fs::path& path) { return _wfopen(path.c_str(), L"rbN"); }

void write_file(const fs::path& path, std::string_view bytes) {
  if (const Handle old = open_to_write(path, OPEN_EXISTING);
      old && GetFileType(old.get()) != FILE_TYPE_DISK) {
    return write_all(old, bytes, path);
  }
  const fs::path target = chain_of_links(path).back();
  const fs::path temporary = temporary_beside(target);
  std::vector<char> permissions = permissions_of(target);
  Handle file =
      open_to_write(temporary, CREATE_NEW, permissions.empty() ? nullptr : permissions.data());
  check(file != nullptr, path);
  try {
    write_all(file, bytes, path);
    check(FlushFileBuffers(file.get()) != 0, path);
    file.reset();
    check(move_when_closed(temporary, target), path);
  } catch (...) {
    file.reset();
    DeleteFileW(temporary.c_str());
    throw;
  }
}

}  // namespace eigenpca::detail::os
#endif
