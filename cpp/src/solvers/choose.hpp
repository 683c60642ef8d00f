#pragma once

#include "passes/passes.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

struct Plan {
  Solver solver = Solver::automatic;  ///< As the caller named it.
  Shape shape;                        ///< Of A: its side, and the arithmetic of its products.
  bool on_data = false;               ///< Work on the data itself, not on A'A.
  /// A'A is summed in less precision than the bound needs, and then corrected by thin passes.
  bool corrected = false;
  /// The bound is that of a stream, which the covariance meets without another pass.
  bool final = false;

  Side side() const { return shape.transposed ? Side::samples : Side::features; }
  Summation summation() const { return {shape.square, false, final, corrected}; }
};

/// Picks the quickest route that `options` allow. If `exact_sums`, it is the covariance in double.
/// It depends on nothing but its arguments, the instruction set and the call's thread count.
Plan choose(const Layout& layout, const Request& request, const Options& options, bool exact_sums);

}  // namespace eigenpca::detail
