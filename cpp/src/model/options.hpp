#pragma once

#include "eigenpca/options.hpp"

namespace eigenpca::detail {

/// Refuses values that are wrong whatever the data.
void check_options(const Options& options);

}  // namespace eigenpca::detail
