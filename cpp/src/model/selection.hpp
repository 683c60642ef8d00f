#pragma once

#include "passes/passes.hpp"
#include "solvers/spectrum.hpp"
#include "stats/scaling.hpp"

namespace eigenpca::detail {

/// Refuses rows that weigh under 2, and a number of components that they cannot give.
/// Returns the most components that there can be.
Index check_size(const Options& options, double weight, Index rows, Index cols);
/// The same once the data has been read, when empty columns do not count.
void check_size(const Options& options, const Measured& measured);
/// Refuses options that do not suit this many columns.
void check_width_suits(const Options& options, Index cols);
/// As much of all that as is known before the data is read.
void check_shape(const Options& options, const Layout& layout);

/// What a solver must find, as far as that is known before the data is read.
Request outline(const Options& options, Index order, const Bound& bound);

/// The rule for the number of components. Eigenvalues are in the solvers' units, without the ridge.
class Selection {
 public:
  Selection(const Options& options, const Scaling& scaling);

  /// The full request. It refers to this object.
  Request request(const Bound& bound) const;

  /// The number of components, given the final eigenvalues, their `total`, and how many there are
  /// up to the last that is more than rounding.
  Index count(const Vector& values, double total, Index rank) const;

  Index limit() const { return limit_; }
  /// The share of a component with this eigenvalue.
  double ratio(double value, double total) const;

 private:
  /// -1 if it takes more values. If `complete`, all the others are zero.
  Index decide(const double* values, Index known, bool complete, double total) const;

  const Options& options_;
  const Scaling& scaling_;
  Index limit_;
  double ridge_;
};

}  // namespace eigenpca::detail
