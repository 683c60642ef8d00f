// Control limits for new rows: Nomikos and MacGregor, Technometrics 37 (1995).
#include "base/errors.hpp"
#include "eigenpca/analysis.hpp"
#include "model/options.hpp"
#include "model/projection.hpp"
#include "model/resampling.hpp"
#include "model/variants.hpp"
#include "stats/quantiles.hpp"

namespace eigenpca {

using namespace detail;

namespace {

/// Each row's Q under a fit that left out its block. A model's own rows lie closer to it than new
/// ones, and so do their neighbours in time, which is why the blocks are contiguous.
Array held_out_q(const DataView& x, const Array& weights, const Options& options, Index folds) {
  const Index rows = weights.size();
  const double total = weights.sum();
  Array q = Array::Zero(rows);
  double passed = 0;
  for (Index fold = 1, end = 0; fold <= folds; ++fold) {
    const Index begin = end;
    const double goal = fold < folds ? total * real(fold) / real(folds) : 2 * total;
    while (end < rows && passed + weights[end] / 2 < goal) passed += weights[end++];
    if (end == begin) continue;
    Array others = weights;
    others.segment(begin, end - begin).setZero();
    const Index needed = std::max<Index>(static_cast<Index>(options.n_components.value) + 1, 2);
    if (others.sum() < real(needed)) {
      refuse("With one of ", folds, " blocks left out, ", others.sum(), " rows remain, and a refit",
             " needs ", needed, ". Pass more rows, or use more folds or fewer components.");
    }
    const auto model = refit(x, others, options);
    q.segment(begin, end - begin) =
        measure_all(*model, RowMeasure::q_residual, x, rows, options).segment(begin, end - begin);
  }
  return (weights > 0).select(q, 0);
}

/// That quantile of the scaled chi-squared with the mean and variance of `q` (Box, 1954).
double matched_quantile(const Array& q, const Array& weights, double share) {
  const Array shares = weights / weights.sum();
  const double mean = (shares * q).sum();
  if (!(mean > 0 && std::isfinite(mean))) return mean;
  // Beyond this many degrees of freedom, the spread is nothing beside the mean.
  constexpr double most_degrees = 1e9;
  const double degrees = std::min(2 / (shares * (q / mean - 1).square()).sum(), most_degrees);
  return mean / degrees * chi2_quantile(degrees, share);
}

void check(Calibration calibration) {
  if (!(calibration.alpha > 0 && calibration.alpha < 1)) {
    refuse(
        "alpha=", calibration.alpha,
        " must lie in (0, 1). It is the share of normal rows that raise an alarm, such as 0.01.");
  }
  if (calibration.folds < 2)
    refuse("folds=", calibration.folds, " must lie between 2 and the number of rows.");
}

Limits control_limits(const Model& model, const DataView& x, WeightView weights,
                      const Options& options, Calibration calibration) {
  const Call call(options);
  Array used = effective_weights(model, x, weights, options);
  if (!model.inliers.empty()) {
    if (static_cast<Index>(model.inliers.size()) != used.size()) {
      refuse("X has ", used.size(), " rows, but the robust fit judged ", model.inliers.size(),
             ". Pass the rows that the model was fitted on.");
    }
    used *= mask_weights(model.inliers);
  }
  if (calibration.folds > (used > 0).count()) {
    refuse("folds=", calibration.folds, " must lie between 2 and the number of rows, ",
           (used > 0).count(), ".");
  }
  const Array q =
      held_out_q(x, used, plain_options(options, model.n_components), calibration.folds);
  const double share = 1 - calibration.alpha;
  const Index k = (model.projection->whitening > 0).count();
  const double rows = model.n_samples > real(k) ? model.n_samples : used.sum();
  return {hotelling_quantile(real(k), rows, share), matched_quantile(q, used, share)};
}

}  // namespace

void calibrate(Estimator& estimator, const DataView& x, WeightView weights, const Options& options,
               Calibration calibration) {
  check(calibration);
  check_options(options);
  Model model = *estimator.model(options);
  estimator.check_columns(x);
  model.limits = control_limits(model, x, weights, options, calibration);
  estimator.assign(std::move(model));
}

}  // namespace eigenpca
