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

/// Fits data that can be read as often as needed. `single` says whether its values came as float32
/// or float16, which may be so even if it now holds doubles.
Fit fit(const Source& source, const Options& options, bool single);

}  // namespace eigenpca::detail
