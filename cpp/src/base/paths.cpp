#include "base/paths.hpp"

#include <cerrno>
#include <random>
#include <string>

namespace eigenpca::detail {

namespace fs = std::filesystem;

void fail_on(const fs::path& path, int error) {
  throw fs::filesystem_error("eigenpca", path, std::error_code(error, std::generic_category()));
}

std::vector<fs::path> chain_of_links(const fs::path& path) {
  constexpr std::size_t most_links = 40;  // as in Linux
  std::vector<fs::path> chain{path};
  std::error_code absent;
  while (fs::is_symlink(chain.back(), absent)) {
    if (chain.size() > most_links) fail_on(path, ELOOP);
    chain.push_back(chain.back().parent_path() / fs::read_symlink(chain.back()));
  }
  return chain;
}

fs::path temporary_beside(const fs::path& path) {
  return path.parent_path() / (".eigenpca-" + std::to_string(std::random_device()()) + ".tmp");
}

}  // namespace eigenpca::detail
