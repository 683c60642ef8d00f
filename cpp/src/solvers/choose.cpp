#include "solvers/choose.hpp"

#include "solvers/costs.hpp"
#include "solvers/randomized.hpp"

namespace eigenpca::detail {
namespace {

/// Below either, a pass is bound by memory or over at once, and cheap arithmetic saves nothing.
constexpr Index most_columns_in_double = 16;
constexpr double least_cheap_seconds = 50e-6;
/// Corrections and Lanczos must promise these margins, since a flat spectrum would waste passes.
constexpr double correction_margin = 0.95;
constexpr double lanczos_margin = 0.85;
/// The steps that Lanczos takes if the last wanted value lies among many like it, over the usual.
constexpr double slowdown_in_bulk = 2;
/// The same if the rank is low, and the basis soon spans it all.
constexpr double slowdown_at_low_rank = 0.5;
/// A correction solves the matrix again, for a few more vectors.
constexpr double solves_with_correction = 2.2;

/// The solver that was named, unless the data cannot be cut as that one needs.
Solver feasible(Solver named, const Layout& layout, bool wide) {
  const bool needs_columns = named == Solver::gram || (named == Solver::full && wide);
  const bool needs_rows = named == Solver::full && !wide;
  return (needs_columns && !layout.by_columns) || (needs_rows && !layout.by_rows)
             ? Solver::automatic
             : named;
}

bool takes_samples_side(Solver solver, const Layout& layout, bool wide) {
  if (solver == Solver::covariance_eigh || solver == Solver::jacobi) return false;
  return solver == Solver::gram || (wide && layout.by_columns);
}

/// The arithmetic for data whose bound is that of floats.
Shape for_floats(const Shape& shape, const Request& request) {
  if (shape.size <= most_columns_in_double || shape.cross_seconds() < least_cheap_seconds)
    return shape;
  // Small components may need the sums redone, which would solve a large eigenproblem twice.
  const bool wants_small = 4 * request.expected > shape.size;
  if (wants_small &&
      shared_seconds(shape.cross_seconds()) < direct_eigen_seconds(shape.size, request))
    return shape;
  return shape.in(Arithmetic::float32, quickest_arithmetic(shape.size));
}

bool may_correct(const Layout& layout, const Shape& shape, const Request& request,
                 const Options& options) {
  const Solver solver = options.svd_solver;
  // Noise would swamp the values past the rank, and a correction could not find them.
  if (layout.low_rank && *layout.low_rank < request.expected) return false;
  return !layout.sparse && !request.all_values && options.n_components.rule == Components::count &&
         request.expected > 0 && layout.offers(shape.transposed ? Side::samples : Side::features) &&
         quickest_arithmetic(shape.size) == Arithmetic::int16 &&
         (solver == Solver::automatic || solver == Solver::covariance_eigh ||
          solver == Solver::gram);
}

double corrected_seconds(const Shape& shape, const Request& request, double eigen_seconds) {
  const Index width = correction_width(request.expected, shape.size);
  return cross_route_seconds(shape.in(shape.thin, Arithmetic::int16),
                             solves_with_correction * eigen_seconds) +
         pass_seconds(shape, shape.apply_seconds(width));
}

/// The covariance pass finds the means too; any other route reads the data once more for them.
double means_seconds(const Shape& shape) {
  const bool fused = !shape.transposed && !shape.sparse();
  return shape.fetch_seconds +
         (fused ? shared_seconds(read_seconds(shape.values(), shape.thin)) : 0);
}

bool prefers_randomized_on_data(const Shape& shape, const Request& request,
                                const Options& options) {
  const auto [width, passes] = randomized_effort(shape.size, request.expected, options);
  return means_seconds(shape) + passes * pass_seconds(shape, shape.apply_seconds(width)) <
         cross_route_seconds(shape, passes * matrix_apply_seconds(shape.size, width));
}

double lanczos_on_data_seconds(const Shape& shape, const Request& request) {
  const Index width = lanczos_width(request.expected, shape.least_width(request.expected));
  return means_seconds(shape) + lanczos_seconds(shape.size, request, width,
                                                pass_seconds(shape, shape.apply_seconds(width)));
}

}  // namespace

Plan choose(const Layout& layout, const Request& request, const Options& options, bool exact_sums) {
  const bool wide = layout.shape().length < layout.cols;
  const Solver solver = feasible(options.svd_solver, layout, wide);
  Plan plan{solver, layout.shape(), solver == Solver::full};
  plan.final = layout.remote;
  if (exact_sums) return plan;
  Shape& shape = plan.shape;
  if (takes_samples_side(solver, layout, wide)) shape = shape.transpose();
  if (solver == Solver::full) return plan;
  if (is_single(layout.type)) shape = for_floats(shape, request);
  if (solver == Solver::randomized) {
    if (shape.square == Arithmetic::int16) shape.square = Arithmetic::float32;
    plan.on_data = prefers_randomized_on_data(shape, request, options);
    return plan;
  }

  const bool exact_bytes = layout.plain_bytes && !shape.transposed;
  const bool in_bulk = layout.effective_rank > real(request.expected + shape.panel());
  const double slowdown = layout.low_rank ? slowdown_at_low_rank : in_bulk ? slowdown_in_bulk : 1;
  const double eigen_seconds = std::min(slowdown * matrix_eigen_seconds(shape.size, request),
                                        direct_eigen_seconds(shape.size, request));
  double by_cross = cross_route_seconds(
      exact_bytes ? shape.in(shape.thin, quickest_arithmetic(shape.size)) : shape, eigen_seconds);
  if (!is_single(layout.type) && !exact_bytes && may_correct(layout, shape, request, options)) {
    const double corrected = corrected_seconds(shape, request, eigen_seconds);
    plan.corrected = corrected < correction_margin * by_cross;
    if (plan.corrected) {
      shape.square = Arithmetic::int16;
      by_cross = corrected;
    }
  }
  if (solver == Solver::automatic || solver == Solver::lanczos) {
    const double on_data = slowdown * lanczos_on_data_seconds(shape, request);
    plan.on_data = std::isfinite(on_data) && on_data < lanczos_margin * by_cross;
  }
  return plan;
}

}  // namespace eigenpca::detail
