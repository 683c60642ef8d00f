#pragma once

#include "model/resampling.hpp"

namespace eigenpca::detail {

/// The Stahel-Donoho outlyingness of the drawn rows: the most robust deviations by which a row lies
/// from the median, over directions through pairs of rows. `model` is an ordinary fit of `x` with
/// `options`. Only a few rows are copied.
Array outlyingness(const Model& model, const DataView& x, const Rows& draws,
                   const Options& options);

/// The same for finite scores with variances near 1, one draw a row, along a direction that is
/// steered towards a clump. It sees a clump that is far only in a direction of small variance. At
/// least `clean` rows must be no outliers.
Array clump_outlyingness(const Matrix& scores, Index clean);

}  // namespace eigenpca::detail
