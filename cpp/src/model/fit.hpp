#pragma once

#include <optional>

#include "eigenpca/model.hpp"
#include "passes/passes.hpp"

namespace eigenpca::detail {

struct Fit {
  std::shared_ptr<Model> model;
  /// The sums that a stream can go on from, for narrow data.
  std::optional<Measured> sums;
  Index rows = 0;
  Storage storage = Storage::full;
};

/// The ordinary fit, of any data that can be read again: choose a route, measure the columns,
/// solve, and finish.
Fit fit(Passes& passes, const Options& options);
Fit fit(const DataView& x, WeightView weights, const Options& options);

/// `weights` (or ones), each halved for every `halflife` rows that follow it.
inline std::vector<double> decayed_weights(WeightView weights, Index rows, double halflife) {
  return decayed_weights(weights, {0, rows}, rows, halflife);
}

}  // namespace eigenpca::detail
