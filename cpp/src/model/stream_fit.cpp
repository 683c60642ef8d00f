#include "model/stream_fit.hpp"

#include "model/finish.hpp"
#include "model/fit.hpp"
#include "solvers/solve_matrix.hpp"
#include "stats/gap_moments.hpp"

namespace eigenpca::detail {
namespace {

/// Lanczos scales the scatter as it multiplies, so a wide one is never copied.
std::optional<Spectrum> iterate_on_scatter(const Matrix& scatter, const Scaling& scaling,
                                           const Request& request, const Options& options) {
  if (!suits_iteration(scatter.rows(), request, options)) return std::nullopt;
  const Moments& m = scaling.moments;
  const MatrixOperator covariance(
      scatter, scaling.gain / std::sqrt(m.weight - 1),
      scaling.center ? Vector() : Vector(m.shift * std::sqrt(m.weight)));
  return iterate_on_matrix(covariance, request, options);
}

Spectrum solve_scatter(const Matrix& scatter, const Scaling& scaling, const Request& request,
                       const Options& options) {
  begin_stage("decomposing");
  std::optional<Spectrum> s = iterate_on_scatter(scatter, scaling, request, options);
  if (!s || !is_resolved(*s, request)) {
    const Matrix covariance = scaling.covariance({scatter, {}}).matrix;
    if (!s) s = solve_directly(covariance, request, options);
    if (!is_resolved(*s, request)) s = solve_graded(covariance, s->solver);
  }
  if (!s->exact) clear_rounding(*s, {});
  s->residual += solver_rounding;
  return std::move(*s);
}

}  // namespace

std::shared_ptr<const Model> fit_stream(Stream& stream, const std::vector<std::string>* names) {
  const bool exact = stream.kind == Stream::Kind::scatter;
  if (exact && !stream.has_sums()) {
    std::vector<double> weights;
    return fit(*open_passes(stream.held_rows(weights, names), stream.storage), stream.options)
        .model;
  }
  stream.flush();
  std::optional<Measured> without_gap_columns;
  if (stream.summary.sums.moments.cols() > stream.cols)
    without_gap_columns = leading_columns(stream.summary.sums, stream.cols);
  const Measured& sums = without_gap_columns ? *without_gap_columns : stream.summary.sums;
  Options options = stream.options;
  if (!exact && options.n_components.rule == Components::all)
    options.n_components = std::min(stream.capacity, sums.moments.rows);
  check_size(options, sums);

  const Scaling scaling(sums, options, stream.storage);
  const Selection selection(options, scaling);
  Request request = selection.request(stream.storage == Storage::single ? Bound::for_floats()
                                                                        : Bound::for_sums());
  request.columns = std::make_shared<ColumnSizes>(scaling.diagonal);
  Spectrum spectrum;
  if (scaling.max_rank > 0) {
    spectrum = exact ? solve_scatter(sums.moments.scatter, scaling, request, options)
                     : sketch_spectrum(stream.summary.sketch, scaling);
  }
  return finish(std::move(spectrum), request,
                {options, scaling, scaling, selection, stream.storage, sums.census.missing});
}

}  // namespace eigenpca::detail
