#include "model/fit.hpp"

#include "base/memory.hpp"
#include "model/finish.hpp"
#include "solvers/solve.hpp"

namespace eigenpca::detail {
namespace {

constexpr Index most_kept_columns = 256;

Fit fit_with(Source source, const Options& options, bool single, bool allow_float) {
  check_size(options, source.total_weight(), source.used_rows(), source.cols());
  const Bound bound = Bound::of(single, false);
  const Request rough = outline(options, std::min(source.rows(), source.cols()), bound);
  const Plan plan = choose(shape_of(source, Side::features, allow_float), rough, options);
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

  // The noise variance is the total less the kept variances. Float cannot resolve a small one.
  const Index count = spectrum.count(request);
  if (plan.single && spectrum.exact && count < scaling.max_rank &&
      request.total == scaling.diagonal.sum() && spectrum.values.size() > count &&
      spectrum.values.head(count).sum() > (1 - 1e-5) * request.total && data.shape().single) {
    return fit_with(source, options, single, false);
  }
  result.model = finish(std::move(spectrum), request,
                        {options, scaling, selection, single, measured.census.missing});
  if (keep) result.sums = std::move(measured);
  return result;
}

}  // namespace

Fit fit(const Source& source, const Options& options, bool single) {
  return fit_with(source, options, single, source.single());
}

}  // namespace eigenpca::detail
