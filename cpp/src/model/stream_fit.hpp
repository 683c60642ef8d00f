#pragma once

#include "eigenpca/model.hpp"
#include "model/stream.hpp"

namespace eigenpca::detail {

/// The model of the rows so far. A stream's only pass is over, so there is nothing to choose or to
/// refine from. It adds up any rows that the stream holds back.
std::shared_ptr<const Model> fit_stream(Stream& stream, const std::vector<std::string>* names);

}  // namespace eigenpca::detail
