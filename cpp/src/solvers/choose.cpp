#include "solvers/choose.hpp"

#include "solvers/costs.hpp"
#include "solvers/randomized.hpp"

namespace eigenpca::detail {

Plan choose(Shape shape, const Request& request, const Options& options) {
  const Solver solver = options.svd_solver;
  const bool wide =
      solver == Solver::gram ||
      (shape.length < shape.size && solver != Solver::covariance_eigh && solver != Solver::jacobi);
  if (wide) {
    std::swap(shape.length, shape.size);
    shape.transposed = true;
  }
  // Float saves nothing on a short pass or one bound by memory, and it may have to be redone.
  shape.single =
      shape.single && solver != Solver::full && shape.size > 16 && shape.cross_seconds() > 50e-6;
  // Small components often need it redone, which would solve a large eigenproblem twice.
  if (4 * request.expected > shape.size &&
      shape.cross_seconds() / thread_limit() < 2 * direct_eigen_seconds(shape.size, request)) {
    shape.single = false;
  }
  Plan plan{solver, wide ? Side::samples : Side::features, solver == Solver::full, shape.single};

  const double threads = threads_for(shape.apply_seconds(1));
  // The covariance pass finds the means too; any other route reads the data once more for them.
  const double means =
      wide || shape.sparse() ? 0 : read_seconds(shape.values(), shape.single) / threads;
  if (solver == Solver::randomized) {
    const auto [width, passes] = randomized_effort(shape.size, request.expected, options);
    plan.on_data = means + passes * shape.apply_seconds(width) / threads <
                   cross_route_seconds(shape, passes * matrix_apply_seconds(shape.size, width));
  } else if (solver == Solver::automatic || solver == Solver::lanczos) {
    const Index width = lanczos_width(request.expected, shape.least_width(request.expected));
    const double on_data =
        means + lanczos_seconds(shape.size, request, width, shape.apply_seconds(width) / threads);
    // Lanczos must promise a margin, since a flat spectrum would waste its first passes.
    plan.on_data =
        std::isfinite(on_data) &&
        on_data < 0.9 * cross_route_seconds(shape, matrix_eigen_seconds(shape.size, request));
  }
  return plan;
}

}  // namespace eigenpca::detail
