#include "model/variants.hpp"

#include "model/iterative.hpp"

namespace eigenpca::detail {

Fit fit_any(const DataView& x, WeightView weights, const Options& options) {
  if (options.missing == Missing::iterative) return fit_iteratively(Source(x, weights), options);
  return fit(x, weights, options);
}

}  // namespace eigenpca::detail
