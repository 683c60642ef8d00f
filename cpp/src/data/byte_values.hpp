#pragma once

#include "data/source.hpp"

namespace eigenpca::detail {

/// Whether every value is a whole number from 0 to 255, whatever its type: pixels, counts and
/// categories are often held in 64 bits. It reads on only for as long as they are.
bool has_byte_values(const Source& source);

}  // namespace eigenpca::detail
