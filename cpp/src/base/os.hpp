// All that the library asks of the operating system beyond standard C++. os_posix.cpp and
// os_windows.cpp each have the whole of it. Every function is thread-safe.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace eigenpca::detail::os {

/// The most bytes that this process could hold: physical memory, or a lower limit that was set on
/// it or on its container.
double memory_limit();

/// memory_limit(), less what the process holds already if passing the limit would get it killed.
double memory_left();

/// Whether a limit makes requests for address space fail, such as those for threads' stacks.
bool address_space_is_limited();

/// Asks that memory which is about to be filled come in huge pages, for fewer page faults. Only
/// Linux takes the advice.
void advise_huge_pages(void* data, std::size_t bytes);

/// The CPUs that this process may run on, and how many of them its container may keep busy.
struct Cpus {
  int allowed;
  int within_quota;
};
Cpus cpus();

/// Whether this process is a fork that has not started a new program since. Only Linux can tell of
/// a fork from before the library was loaded.
bool is_forked();

/// Calls `before` ahead of every later fork, and one of the other two after it. Any may be null.
/// Returns true, so that it can initialise a constant.
bool on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept;

/// Keeps `object` alive until this thread ends. A thread_local with a destructor would not do:
/// MinGW frees its storage first (GCC bug 83562).
void keep_for_thread(std::shared_ptr<void> object);

/// As std::fopen in binary mode: null, with errno set, if it fails.
std::FILE* open_to_read(const std::filesystem::path& path);

/// Makes `bytes` the contents of `path`. A regular file is replaced in one step, once the bytes are
/// on the disk, so it survives any failure; symbolic links to it, its permissions and, where that
/// is allowed, its owner are kept. A pipe or device is written to.
/// Throws std::filesystem::filesystem_error, with an errno value as its code.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace eigenpca::detail::os
