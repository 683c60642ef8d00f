#pragma once

#include "model/resampling.hpp"

namespace eigenpca::detail {

/// The Stahel-Donoho outlyingness of the drawn rows: the most robust deviations by which a row lies
/// from the median, over directions through pairs of rows. `model` is an ordinary fit of `x` with
/// `options`. Only a few rows are copied.
Array outlyingness(const Model& model, const DataView& x, const Rows& draws,
                   const Options& options);

}  // namespace eigenpca::detail
