#pragma once

#include "model/stream.hpp"

namespace eigenpca::detail {

/// Refuses options that this stream cannot honour.
void check_stream_options(const Stream& stream, const Options& options);

/// Whether a stream that is too wide for a scatter can scale, fill and count as the options ask.
bool suits_sketch(const Options& options);

}  // namespace eigenpca::detail
