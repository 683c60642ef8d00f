#pragma once

#include <cstdint>

namespace eigenpca::detail {

/// The numbers in which a pass multiplies. Its sums always end in float64.
enum class Arithmetic : std::uint8_t { float64, float32, int16 };

}  // namespace eigenpca::detail
