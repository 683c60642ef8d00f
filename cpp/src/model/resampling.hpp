// What the methods that fit several times share: weights that pick rows, and draws by weight.
#pragma once

#include "model/fit.hpp"
#include "stats/sample.hpp"

namespace eigenpca::detail {

inline Array mask_weights(const std::vector<std::uint8_t>& mask) {
  return Values<std::uint8_t>::Map(mask.data(), static_cast<Index>(mask.size())).cast<double>();
}

/// Options for a fit of `count` components whose weights say everything about which rows count.
Options plain_options(Options options, Index count);

/// That measure of each row of `x`, which has `rows` of them. Rows with gaps that the model cannot
/// fill get NaN. `x` may be in blocks, and is not copied.
Array measure_all(const Model& model, RowMeasure measure, const DataView& x, Index rows,
                  const Options& options);

/// The weight that a fit with `options` gives each row: the caller's, decayed by the half-life, and
/// 0 if it is dropped for its gaps. `model` is any that was fitted with those options.
Array effective_weights(const Model& model, const DataView& x, WeightView weights,
                        const Options& options);

/// How many rows the weights stand for: their total or, if fractions make that more, Kish's
/// effective sample size.
double effective_rows(const Array& weights);

/// `count` row numbers, ascending, one from each equal share of the total weight (stratified
/// resampling). Whole weights that add up to `count` give each row exactly that often.
Rows draw_rows(const Array& weights, Index count);

/// The places of the ascending `draws` that lie among those `rows`.
Range draws_within(const Rows& draws, Range rows);

/// The scores of the drawn rows, one row for each draw.
Matrix scores_of(const Model& model, const DataView& x, const Rows& draws, const Options& options);

}  // namespace eigenpca::detail
