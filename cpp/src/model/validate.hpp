// A checksum finds accidents only. These refuse contents that no fit could have written, so that
// the rest of the library can trust what was loaded.
#pragma once

#include "model/stream.hpp"

namespace eigenpca::detail {

void validate(const Model& model);
void validate(const Stream& stream);

}  // namespace eigenpca::detail
