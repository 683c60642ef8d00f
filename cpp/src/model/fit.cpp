#include "model/fit.hpp"

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "data/sampled_spectrum.hpp"
#include "model/finish.hpp"
#include "model/noise.hpp"
#include "model/occupied.hpp"
#include "model/projection.hpp"
#include "solvers/solve.hpp"
#include "stats/origin.hpp"

namespace eigenpca::detail {
namespace {

/// Up to these widths, the covariance in double is the quickest route or close to it.
constexpr Index most_kept_columns = 256;
constexpr Index most_kept_float_columns = 16;
/// Beyond this width the route depends on the number of rows, so unknown rows are counted first.
constexpr Index most_columns_uncounted = 2048;
/// The share of columns that must add nothing before solvers leave them out. Picking the others
/// costs about as much as a thin product with them.
constexpr double least_idle_share = 0.5;

Bound bound_for(const Layout& layout) {
  if (layout.storage == Storage::single) return Bound::for_floats();
  return layout.remote ? Bound::for_sums() : Bound::for_doubles();
}

/// Whether partial_fit can follow. It depends on the options and the shape alone.
bool keeps_sums(const Layout& layout, const Options& options) {
  const Index most = is_single(layout.type) ? most_kept_float_columns : most_kept_columns;
  return layout.cols <= most && layout.shape().length >= layout.cols && layout.by_rows &&
         options.svd_solver != Solver::gram && options.svd_solver != Solver::full &&
         std::isinf(options.clip);
}

/// Notes what a few rows show, before any pass.
void sample_spectrum(Layout& layout, const Source& source, const Options& options) {
  OriginSearch origin(source, false);
  const Frame& frame = origin.frame();
  const Array gain = options.standardize ? Array() : Array(frame.unit.minCoeff() / frame.unit);
  const SampledSpectrum sample({source, frame, Side::features}, gain);
  layout.effective_rank = 1 / sample.concentration();
  layout.low_rank = sample.rank();
}

Plan plan_for(Passes& passes, const Options& options) {
  Layout& layout = passes.layout;
  const Request request =
      outline(options, std::min(layout.shape().length, layout.cols), bound_for(layout));
  Plan plan = choose(layout, request, options, keeps_sums(layout, options));
  if ((plan.on_data || plan.corrected) && passes.in_memory() != nullptr && !layout.sparse) {
    sample_spectrum(layout, *passes.in_memory(), options);
    plan = choose(layout, request, options, false);
  }
  if (layout.rows != Blocks::unknown) require_components(request.expected, layout.cols);
  return plan;
}

/// Measures the columns. If the route needs A'A, the same pass sums it wherever it can.
Tally first_pass(Passes& passes, const Plan& plan, const Options& options) {
  const Layout& layout = passes.layout;
  const Side side = plan.side();
  const bool with_cross =
      !plan.on_data && std::isinf(options.clip) && layout.offers(side) &&
      (layout.rows != Blocks::unknown || layout.cols <= most_columns_uncounted) &&
      // A pass over memory is cheap, and shows which columns to leave out.
      !(layout.in_memory && side == Side::samples);
  if (with_cross) require_square(plan.shape.size);
  Job job{with_cross ? Job::Kind::measure_cross : Job::Kind::measure, side,
          layout.offers(side) ? side : other(side), &options};
  job.summation = plan.summation();
  if (side == Side::features)
    job.summation.then =
        options.standardize ? Summation::Then::standardize : Summation::Then::undo_units;
  begin_stage("reading");
  Tally tally = passes.run(std::move(job));
  if (tally.lines == 0) refuse("X is empty: none of its blocks has a row. Check what made it.");
  return tally;
}

Centring centring_for(Frame frame, const Measured& measured, const Options& options) {
  return {std::move(frame), nullptr,
          options.missing == Missing::drop && measured.census.missing > 0,
          measured.census.empty_columns()};
}

Measured measure_clipped(Passes& passes, const Plan& plan, const Measured& measured,
                         const Scaling& scaling, const Options& options) {
  const Side cut = passes.layout.offers(plan.side()) ? plan.side() : other(plan.side());
  Job job{Job::Kind::measure_through, cut, cut, &options};
  job.centring = std::make_shared<Centring>(
      centring_for(scaling.clipping_frame(options.clip), measured, options));
  return passes.run(std::move(job)).measured;
}

/// The columns that solvers see; null for all.
std::shared_ptr<const std::vector<Index>> columns_to_keep(const Layout& layout,
                                                          const Scaling& scaling) {
  const double idle = real((scaling.gain == 0).count()) / real(layout.cols);
  if (idle < least_idle_share) return nullptr;
  return std::make_shared<std::vector<Index>>(scaling.live_columns());
}

/// The covariance or the Gram matrix of the first pass, in the solvers' units; or nothing.
Cross take_cross(Tally& first, const Scaling& scaling, const std::vector<Index>* kept,
                 bool keep_sums) {
  Moments& m = first.measured.moments;
  if (m.scatter.size() == 0) return std::move(first.cross);
  Cross cross = scaling.covariance({keep_sums ? m.scatter : std::move(m.scatter), m.noise});
  if (kept == nullptr) return cross;
  if (cross.noise.variance.size() > 0)
    cross.noise.variance = cross.noise.variance(*kept, Eigen::placeholders::all).eval();
  return {cross.matrix(*kept, *kept), std::move(cross.noise)};
}

/// `request` is completed with the columns that the solver saw.
Spectrum solve_for(Passes& passes, Plan plan, Tally& first, const Scaling& scaling,
                   Request& request, const Options& options, bool keep_sums) {
  Centring centring = centring_for(scaling.frame(), first.measured, options);
  centring.kept = columns_to_keep(passes.layout, scaling);
  const std::vector<Index>* kept = centring.kept.get();
  if (kept != nullptr) centring.frame = centring.frame.select(*kept);
  request.columns = std::make_shared<ColumnSizes>(kept != nullptr ? Array(scaling.diagonal(*kept))
                                                                  : scaling.diagonal);

  Layout seen = passes.layout;
  seen.cols = centring.frame.unit.size();
  Cross cross = take_cross(first, scaling, kept, keep_sums);
  if (cross.matrix.size() == 0) {
    plan = choose(seen, request, options, false);
  } else {
    const Shape shape = seen.shape().in(plan.shape.thin, plan.shape.square);
    plan.shape = plan.shape.transposed ? shape.transpose() : shape;
    if (!cross.noise.any()) request.total = cross.matrix.trace();
  }
  Centered data(passes, options, std::make_shared<Centring>(std::move(centring)), plan.shape,
                plan.summation());
  return solve(data, std::move(cross), plan, request, options);
}

/// Whether the variance that is left out was lost to cancellation, as the total less what is kept.
bool has_lost_noise(const Model& model, const Scaling& scaling, const Request& request) {
  // The kept values err by no more than their residual, which is often far inside the bound.
  const double least_rest = std::clamp(model.report.residual / request.bound.relative,
                                       Bound::for_doubles().relative, request.bound.relative);
  const Index k = model.n_components;
  const double kept =
      (array_of(model.singular_values) * scaling.unit).square().sum() / (model.n_samples - 1);
  return model.report.solver != Solver::full && model.report.exact && k > 0 &&
         k < scaling.max_rank && model.singular_values.back() > 0 &&
         kept > (1 - least_rest) * request.total;
}

}  // namespace

Fit fit(Passes& passes, const Options& options) {
  const Layout& layout = passes.layout;
  check_shape(options, layout);
  const Plan plan = plan_for(passes, options);
  const bool asked_to_keep = keeps_sums(layout, options);
  Tally first = first_pass(passes, plan, options);
  const Measured& measured = first.measured;
  check_size(options, measured);

  const Scaling unclipped(measured, options, layout.storage);
  std::optional<Measured> clipped_moments;
  std::optional<Scaling> clipped;
  if (!std::isinf(options.clip)) {
    clipped_moments = measure_clipped(passes, plan, measured, unclipped, options);
    clipped.emplace(*clipped_moments, options, unclipped);
  }
  const Scaling& scaling = clipped ? *clipped : unclipped;
  // The first pass has counted the rows, if they were unknown.
  const bool keep_sums = asked_to_keep && keeps_sums(layout, options) &&
                         (measured.census.missing == 0 || options.missing != Missing::mean);

  const Selection selection(options, scaling);
  Request request = selection.request(bound_for(layout));
  Spectrum spectrum;
  if (scaling.max_rank > 0) {
    spectrum = solve_for(passes, plan, first, scaling, request, options, keep_sums);
  } else if (options.svd_solver != Solver::automatic) {
    spectrum.solver = options.svd_solver;
  }
  Fit result{
      finish(std::move(spectrum), request,
             {options, scaling, unclipped, selection, layout.storage, measured.census.missing}),
      {},
      layout.rows,
      layout.storage};
  if (passes.in_memory() != nullptr && has_lost_noise(*result.model, scaling, request)) {
    measure_noise(*result.model, *passes.in_memory(),
                  scaling.features() - result.model->n_components,
                  std::sqrt(request.bound.floor(1, request.columns->least_share)));
  }
  if (keep_sums) result.sums = std::move(first.measured);
  return result;
}

Fit fit(const DataView& x, WeightView weights, const Options& options) {
  const std::unique_ptr<Passes> passes = open_passes(x, weights, options);
  if (auto result = fit_occupied_columns(*passes, options)) return *std::move(result);
  return fit(*passes, options);
}

}  // namespace eigenpca::detail
