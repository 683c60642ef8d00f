#pragma once

#include "base/numbers.hpp"

namespace eigenpca::detail {

/// The number of components, from 1 to d - 1, with the greatest evidence under probabilistic PCA
/// (Minka, "Automatic choice of dimensionality for PCA", 2000, equation 30). `values` are all d
/// eigenvalues, positive and descending, in any unit.
Index minka(const Vector& values, double samples);

}  // namespace eigenpca::detail
