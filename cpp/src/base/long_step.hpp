#pragma once

#include <functional>

#include "eigenpca/view.hpp"

namespace eigenpca::detail {

/// Returns step(), a decomposition of this order by another library, which has no checkpoints.
/// A large one runs on a thread of its own while this one waits at checkpoints. If the call is
/// cancelled, the step is left to finish there, so it must own all that it touches.
bool long_step(Index order, std::function<bool()> step);

}  // namespace eigenpca::detail
