#include "model/fit.hpp"

#include "base/memory.hpp"
#include "model/finish.hpp"
#include "model/noise.hpp"
#include "model/projection.hpp"
#include "solvers/solve.hpp"

namespace eigenpca::detail {
namespace {

constexpr Index most_kept_columns = 256;

}  // namespace

Fit fit(const DataView& x, WeightView weights, const Options& options) {
  const Source source(x, weights);
  return fit(source, options, source.storage());
}

Fit fit(Source source, const Options& options, Storage storage) {
  check_size(options, source.total_weight(), source.used_rows(), source.cols());
  const Bound bound = Bound::of(storage == Storage::single, false);
  const Request rough = outline(options, std::min(source.rows(), source.cols()), bound);
  const Plan plan = choose(shape_of(source, Side::features, source.single()), rough, options);
  // Refuse now what would be refused after a long pass.
  require_components(rough.expected, source.cols());
  if (!plan.on_data || plan.solver == Solver::full)
    require_square(shape_of(source, plan.side, false).size);
  const bool with_scatter = plan.side == Side::features && !plan.on_data;
  Measured measured = measure(source, options.missing, with_scatter, plan.single);
  measured.census.require_observed(source.names());
  check_size(options, measured.moments.weight, measured.moments.rows, source.cols());

  Fit result;
  const bool has_gaps = measured.census.missing > 0;
  const bool keep = with_scatter && !plan.single && source.cols() <= most_kept_columns &&
                    (!has_gaps || options.missing != Missing::mean);
  const Scaling scaling(measured.moments, options);
  const Selection selection(options, scaling);
  Request request = selection.request(bound);
  const Frame frame = scaling.frame(source, has_gaps);
  Centered data(source, frame, plan.side, plan.single);
  Spectrum spectrum;
  if (scaling.max_rank > 0) {
    Matrix cross = keep ? measured.moments.scatter : std::move(measured.moments.scatter);
    if (with_scatter) cross = scaling.covariance(std::move(cross));
    spectrum = solve_data(data, std::move(cross), plan, request, options);
  } else if (options.svd_solver != Solver::automatic) {
    spectrum.solver = options.svd_solver;
  }

  const bool by_svd = spectrum.solver == Solver::full;
  result.model = finish(std::move(spectrum), request,
                        {options, scaling, selection, storage, measured.census.missing});
  Model& model = *result.model;
  const Index k = model.n_components;
  const double kept =
      (array_of(model.singular_values) * scaling.unit).square().sum() / (model.n_samples - 1);
  if (!by_svd && model.report.exact && k > 0 && k < scaling.max_rank &&
      model.singular_values.back() > 0 && kept > (1 - bound.relative) * request.total) {
    measure_noise(model, source, selection.limit() - k, bound.floor);
  }
  if (keep) result.sums = std::move(measured);
  return result;
}

}  // namespace eigenpca::detail
