// Standard threads that are kept between calls, for where OpenMP is absent, unsafe or slow to
// start.
#pragma once

#include "base/function_ref.hpp"

namespace eigenpca::detail {

/// Runs work(false) on this thread, and work(true) on each of up to `helpers` others that become
/// free before it returns; then waits for those. So this thread must be able to do it all alone, as
/// it will if the system starts no more threads. `work` must not throw. Callers share one pool.
void run_with_helpers(int helpers, FunctionRef<void(bool is_helper)> work);

}  // namespace eigenpca::detail
