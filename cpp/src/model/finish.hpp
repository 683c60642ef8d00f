#pragma once

#include "eigenpca/model.hpp"
#include "model/selection.hpp"

namespace eigenpca::detail {

/// What is known of the data beside its spectrum.
struct Origin {
  const Options& options;
  const Scaling& scaling;    ///< Of the data that was decomposed.
  const Scaling& unclipped;  ///< The same, unless the data was clipped.
  const Selection& selection;
  Storage storage;
  Index n_missing;
};

/// Where every solver ends: the rank, the number of components, null directions, signs, ratios,
/// ties and noise. The vectors have a row for every column, or for each of Scaling::live_columns.
std::shared_ptr<Model> finish(Spectrum spectrum, const Request& request, const Origin& origin);

}  // namespace eigenpca::detail
