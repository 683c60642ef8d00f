#include "base/scratch.hpp"

#include "base/per_thread.hpp"

namespace eigenpca::detail {

void* kernel_scratch() {
  struct alignas(64) Room {
    std::byte bytes[scratch_bytes];
  };
  return per_thread<Room>().bytes;
}

}  // namespace eigenpca::detail
