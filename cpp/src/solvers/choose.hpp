#pragma once

#include "data/shape.hpp"
#include "data/tiles.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

struct Plan {
  Solver solver = Solver::automatic;  ///< As the caller named it.
  Side side = Side::features;
  bool on_data = false;  ///< Work on the data itself, not on A'A.
  bool single = false;   ///< Multiply in float.
};

/// Picks the quickest route that `options` allow. `shape` is that of the features side. It depends
/// on nothing but its arguments and the call's thread count.
Plan choose(Shape shape, const Request& request, const Options& options);

}  // namespace eigenpca::detail
