#pragma once

#include <type_traits>

#include "base/cpu.hpp"
#include "kernels/table.hpp"

namespace eigenpca::detail {

/// The kernels for one instruction set, which must not exceed available_isa().
Kernels kernels_for(Isa isa);
/// Those that it would give on a CPU without VNNI.
Kernels kernels_without_vnni(Isa isa);

/// The kernels in use, chosen at the first call. Only tests assign to them.
Kernels& kernels();

template <class T>
const TileKernels<T>& tile_kernels() {
  if constexpr (std::is_same_v<T, float>) {
    return kernels().f32;
  } else {
    return kernels().f64;
  }
}

}  // namespace eigenpca::detail
