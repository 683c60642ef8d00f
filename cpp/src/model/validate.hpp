// A checksum finds accidents only. These refuse contents that the library could not have written,
// so that the rest of it can trust what was loaded.
#pragma once

#include "eigenpca/model.hpp"

namespace eigenpca::detail {

/// Whether the fields have matching sizes and usable values. A caller may have changed them, so the
/// components need not be orthonormal.
bool is_consistent(const Model& model);

/// Refuses a model file as damaged unless this holds.
void require(bool holds);

}  // namespace eigenpca::detail
