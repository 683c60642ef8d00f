// What reading and saving a file have in common on every system.
#pragma once

#include <filesystem>
#include <vector>

namespace eigenpca::detail {

/// Throws a std::filesystem::filesystem_error for an errno value.
[[noreturn]] void fail_on(const std::filesystem::path& path, int error);

/// `path` and then what each symbolic link leads to in turn. The last need not exist.
std::vector<std::filesystem::path> chain_of_links(const std::filesystem::path& path);

/// An unused name in the folder of `path`, from where a file can be renamed to it in one step.
std::filesystem::path temporary_beside(const std::filesystem::path& path);

}  // namespace eigenpca::detail
