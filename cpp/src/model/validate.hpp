// A checksum finds accidents only. These refuse contents that the library could not have written,
// so that the rest of it can trust what was loaded.
#pragma once

#include "model/stream.hpp"

namespace eigenpca::detail {

/// Whether the fields have matching sizes and usable values. A caller may have changed them, so the
/// components need not be orthonormal.
bool is_consistent(const Model& model);

void validate(const Model& model);
void validate(const Stream& stream);

}  // namespace eigenpca::detail
