// Hashed features leave most columns of a sparse matrix without an entry. Such a matrix is fitted
// on the occupied ones, so that nothing but the model itself is as long as a row.
#pragma once

#include "model/fit.hpp"

namespace eigenpca::detail {

/// The ordinary fit; or nothing, if the data or the options are not of this kind.
std::optional<Fit> fit_occupied_columns(const Passes& passes, const Options& options);

}  // namespace eigenpca::detail
