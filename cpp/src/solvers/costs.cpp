#include "solvers/costs.hpp"

#include "base/os.hpp"
#include "base/parallel.hpp"
#include "kernels/lapack.hpp"

namespace eigenpca::detail {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

/// The time of a decomposition of order p.
struct Cubic {
  double per_square;
  double per_cube;
  double seconds(double p) const { return p * p * (per_square + per_cube * p); }
};
constexpr Cubic lapack_full{35e-9, 0.05e-9};
constexpr Cubic eigen_full{25e-9, 0.32e-9};
constexpr Cubic reduction_in_cache{6e-9, 0.036e-9};
constexpr Cubic reduction_in_memory{6e-9, 0.07e-9};
/// The order at which a lower triangle, and a whole matrix, leave the last cache.
constexpr Index triangle_leaves_cache = 2400;
constexpr Index matrix_leaves_cache = 1500;

/// For each row of the tridiagonal matrix.
constexpr double bisection_per_value = 20e-9;
constexpr double iteration_per_vector = 35e-9;

/// Threads, allocations and small factorisations that any step has.
constexpr double subset_overhead = 4e-6;
constexpr double orthogonalize_overhead = 15e-6;
/// Clearing, scaling and copying a cell of A'A.
constexpr double per_cell = 4e-9;

/// The steps beyond those that fill the basis, for the bounds of floats and of doubles.
constexpr Index converging_steps[] = {7, 10};

}  // namespace

double shared_seconds(double seconds) { return seconds / threads_for(seconds); }

double pass_seconds(const Shape& shape, double seconds) {
  return shape.fetch_seconds + shared_seconds(seconds);
}

double full_eigen_seconds(Index order) {
  return (lapack_suits(order) ? lapack_full : eigen_full).seconds(real(order));
}

double graded_eigen_seconds(Index order) {
  constexpr double cubes_of_products = 8;  // the factor, its Gram matrix, rotation and projections
  return std::min(full_eigen_seconds(order), subset_eigen_seconds(order, order, order)) +
         shared_seconds(flop_seconds(cubes_of_products * std::pow(real(order), 3)));
}

double subset_eigen_seconds(Index order, Index values, Index vectors) {
  constexpr int most_useful_threads = 4;  // these are many short loops
  constexpr double parallel_loops = 8;
  const double p = real(order);
  const double k = real(vectors);
  const double reduce =
      (order < triangle_leaves_cache ? reduction_in_cache : reduction_in_memory).seconds(p);
  const double rest = p * (bisection_per_value * real(values + 12) + iteration_per_vector * k) +
                      flop_seconds(p * k * (3 * k + 4 * p));
  const auto shared = [&](double seconds, double loops) {
    return seconds / std::min(threads_for(seconds / loops), most_useful_threads);
  };
  return subset_overhead + shared(reduce, p / 16) + shared(rest, parallel_loops);
}

double direct_eigen_seconds(Index order, const Request& request) {
  return std::min(
      full_eigen_seconds(order),
      subset_eigen_seconds(order, request.all_values ? order : request.expected, request.expected));
}

double matrix_apply_seconds(Index order, Index width) {
  const double reading = order < matrix_leaves_cache ? 2 : 6;  // in vectors' worth of arithmetic
  return shared_seconds(flop_seconds(2 * real(order) * real(order) * (real(width) + reading)));
}

// Narrow blocks converge in fewer products, and wide ones multiply faster.
Index lanczos_width(Index count, Index least) {
  constexpr Index vectors_per_step = 6;
  constexpr Index widest = 32;
  return std::max(least, std::min(count / vectors_per_step / 8 * 8, widest));
}

Index correction_width(Index count, Index order) {
  constexpr Index least_spare = 4;
  return std::min(order, (count + least_spare + 3) / 4 * 4);
}

double orthogonalize_seconds(Index order, Index basis, Index width) {
  constexpr Index blocks_of_own_work = 12;  // the rounds of Cholesky QR, as more of the basis
  constexpr double reading = 3;             // in vectors' worth of arithmetic
  return orthogonalize_overhead +
         shared_seconds(flop_seconds(4 * real(order) * real(basis + blocks_of_own_work * width) *
                                     (real(width) + reading)));
}

double lanczos_seconds(Index order, const Request& request, Index width, double apply_seconds) {
  const Index count = request.all_values ? request.max_rank : request.expected;
  const Index steps = 2 * count / width + converging_steps[request.bound.is_for_doubles() ? 1 : 0];
  const Index basis = steps * width;
  if (basis > order) return never;
  return real(steps) * (apply_seconds + orthogonalize_seconds(order, basis / 2, width)) +
         2 * subset_eigen_seconds(basis, count + width, count);
}

double matrix_eigen_seconds(Index order, const Request& request) {
  const Index width = lanczos_width(request.expected, 8);
  return std::min(direct_eigen_seconds(order, request),
                  lanczos_seconds(order, request, width, matrix_apply_seconds(order, width)));
}

double cross_route_seconds(const Shape& shape, double eigen_seconds) {
  constexpr double cells_that_always_fit = 1e7;
  constexpr double copies = 4;  // as in require_square
  const double cells = real(shape.size) * real(shape.size);
  if (cells > cells_that_always_fit && copies * sizeof(double) * cells > os::memory_limit())
    return never;
  return pass_seconds(shape, shape.cross_seconds()) + (per_cell + shape.send_seconds) * cells +
         eigen_seconds;
}

}  // namespace eigenpca::detail
