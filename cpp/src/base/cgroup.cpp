#include "base/cgroup.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <sstream>
#include <vector>

namespace eigenpca::detail {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

using Words = std::vector<std::string>;

Words split(std::istream&& text, char separator) {
  Words words;
  for (std::string word; std::getline(text, word, separator);) words.push_back(word);
  return words;
}

Words split(const std::string& text, char separator) {
  return split(std::istringstream(text), separator);
}

/// A file's number at `position`, or `unlimited` if it is absent, "max" or -1.
double number_in(const std::string& file, std::size_t position = 0) {
  const Words words = split(std::ifstream(file), ' ');
  const double value = position < words.size() ? std::strtod(words[position].c_str(), nullptr) : 0;
  return value > 0 ? value : unlimited;
}

void apply_folder(const std::string& folder, GroupLimits& limits) {
  const auto apply_quota = [&](double quota, double period) {
    if (period < unlimited) limits.cpus = std::min(limits.cpus, quota / period);
  };
  limits.bytes = std::min({limits.bytes, number_in(folder + "/memory.max"),
                           number_in(folder + "/memory.limit_in_bytes")});
  apply_quota(number_in(folder + "/cpu.max"), number_in(folder + "/cpu.max", 1));
  apply_quota(number_in(folder + "/cpu.cfs_quota_us"), number_in(folder + "/cpu.cfs_period_us"));
}

}  // namespace

GroupLimits group_limits(const std::string& root) {
  GroupLimits limits{unlimited, unlimited};
  // Each line is "number:controllers:/group", and version 2 names no controllers (cgroups(7)).
  for (const std::string& line : split(std::ifstream(root + "/proc/self/cgroup"), '\n')) {
    const Words fields = split(line, ':');
    if (fields.size() < 3) continue;
    const Words controllers = split(fields[1], ',');
    const auto limits_us = [](const std::string& name) {
      return name == "memory" || name == "cpu";
    };
    const auto controller = std::find_if(controllers.begin(), controllers.end(), limits_us);
    if (!controllers.empty() && controller == controllers.end()) continue;
    // A container may have its own group mounted as the top one. Then the folders of the path are
    // absent, and the top has the limit.
    std::string folder = root + "/sys/fs/cgroup/" + (controllers.empty() ? "" : *controller);
    for (const std::string& part : split(line.substr(line.find('/')), '/')) {
      apply_folder(folder.append("/").append(part), limits);
    }
  }
  return limits;
}

}  // namespace eigenpca::detail
