// The limits that Linux control groups, versions 1 and 2, put on a container or a batch job.
#pragma once

#include <string>

namespace eigenpca::detail {

/// Infinity means no limit.
struct GroupLimits {
  double bytes;
  double cpus;
};

/// The lowest limits on this process's groups and on those above them. What cannot be read, as on
/// other systems, sets no limit. Tests give a `root` folder that holds their own proc/ and sys/.
GroupLimits group_limits(const std::string& root = "");

}  // namespace eigenpca::detail
