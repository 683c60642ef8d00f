// Jobs and tallies as bytes, to go to and from the machines that hold the blocks.
#pragma once

#include <string>
#include <string_view>

#include "passes/job.hpp"

namespace eigenpca::detail {

std::string encode(const Job& job);

/// What run_job or merge_results returned.
Tally decode_tally(std::string_view bytes);

}  // namespace eigenpca::detail
