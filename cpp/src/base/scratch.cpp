#include "base/scratch.hpp"

#include <memory>

namespace eigenpca::detail {

void* kernel_scratch() {
  struct alignas(64) Room {
    std::byte bytes[scratch_bytes];
  };
  // A thread_local array would be taken from the stack of every thread in the process.
  thread_local const auto room = std::make_unique<Room>();
  return room->bytes;
}

}  // namespace eigenpca::detail
