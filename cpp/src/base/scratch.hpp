#pragma once

#include <cstddef>

namespace eigenpca::detail {

constexpr std::size_t scratch_bytes = 65536;

/// Working memory for a kernel, in place of an array on a stack that may be small. It belongs to
/// the calling thread, is aligned to 64 bytes, and is allocated at that thread's first call. The
/// next kernel overwrites it, so hold it across no call to another.
void* kernel_scratch();

}  // namespace eigenpca::detail
