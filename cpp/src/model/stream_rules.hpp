#pragma once

#include "model/stream.hpp"

namespace eigenpca::detail {

/// Refuses options that this stream cannot honour.
void check_stream_options(const Stream& stream, const Options& options);

}  // namespace eigenpca::detail
