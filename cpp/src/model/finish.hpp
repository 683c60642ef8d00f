#pragma once

#include "eigenpca/model.hpp"
#include "model/selection.hpp"

namespace eigenpca::detail {

/// What is known of the data beside its spectrum.
struct Origin {
  const Options& options;
  const Scaling& scaling;
  const Selection& selection;
  Storage storage;
  Index n_missing;
};

/// Where every solver ends: the rank, the number of components, null directions, signs, ratios,
/// ties and noise.
std::shared_ptr<Model> finish(Spectrum spectrum, const Request& request, const Origin& origin);

}  // namespace eigenpca::detail
