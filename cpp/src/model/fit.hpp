#pragma once

#include <optional>

#include "data/source.hpp"
#include "eigenpca/model.hpp"
#include "stats/measure.hpp"

namespace eigenpca::detail {

struct Fit {
  std::shared_ptr<Model> model;
  /// The sums that a stream can go on from, if the fit made them anyway and they are small.
  std::optional<Measured> sums;
};

/// The ordinary fit, of data in memory or in blocks.
Fit fit(const DataView& x, WeightView weights, const Options& options);

/// Fits data that can be read as often as needed. `storage` is how its values came, which may
/// differ from what `source` now holds.
Fit fit(Source source, const Options& options, Storage storage);

}  // namespace eigenpca::detail
