#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

#include "base/portable.hpp"

namespace eigenpca::detail {

template <class... Parts>
std::string join(const Parts&... parts) {
  std::ostringstream text;
  text.precision(12);
  (text << ... << parts);
  return text.str();
}

/// Rejects bad input. The message names the value, where it is, and what to do.
template <class... Parts>
[[noreturn]] EIGENPCA_COLD void refuse(const Parts&... parts) {
  throw std::invalid_argument(join(parts...));
}

}  // namespace eigenpca::detail
