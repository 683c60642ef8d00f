// A stream's part of the model file.
#pragma once

#include "model/archive.hpp"
#include "model/stream.hpp"

namespace eigenpca::detail {

/// It may add up rows that were held back, so it runs under a Call.
void write_stream(Writer& file, Stream& stream);

/// Reads any version into a new stream, and refuses contents that no stream could hold.
void read_stream(Reader& file, Stream& stream);

}  // namespace eigenpca::detail
