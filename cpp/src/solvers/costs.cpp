#include "solvers/costs.hpp"

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "kernels/lapack.hpp"

namespace eigenpca::detail {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

double shared(double seconds) { return seconds / threads_for(seconds); }

}  // namespace

double full_eigen_seconds(Index order) {
  const double p = real(order);
  return lapack_suits(order) ? p * p * (50e-9 + 0.075e-9 * p) : p * p * (25e-9 + 0.32e-9 * p);
}

double subset_eigen_seconds(Index order, Index values, Index vectors) {
  const double p = real(order);
  const double k = real(vectors);
  const double reduce = p * p * (8e-9 + (p < 2000 ? 0.065e-9 : 0.09e-9) * p);
  const double rest = p * (20e-9 * real(values + 12) + k * (35e-9 + 0.07e-9 * k + 0.1e-9 * p));
  // The rest is several short loops, which share less well than one long one.
  return 4e-6 + reduce + rest / std::min(threads_for(rest / 8), 4);
}

double direct_eigen_seconds(Index order, const Request& request) {
  return std::min(
      full_eigen_seconds(order),
      subset_eigen_seconds(order, request.all_values ? order : request.expected, request.expected));
}

double matrix_apply_seconds(Index order, Index width) {
  return shared(
      flop_seconds(2 * real(order) * real(order) * (real(width) + (order < 1500 ? 2 : 6))));
}

Index lanczos_width(Index count, Index least) {
  return std::max(least, std::min<Index>(count / 48, 4) * 8);
}

double orthogonalize_seconds(Index order, Index basis, Index width) {
  return 15e-6 +
         shared(flop_seconds(4 * real(order) * real(basis + 12 * width) * (real(width) + 3)));
}

double lanczos_seconds(Index order, const Request& request, Index width, double apply_seconds) {
  const Index steps = 2 * request.expected / width + (request.bound.residual < 1e-6 ? 10 : 7);
  const Index basis = steps * width;
  if (request.all_values || basis > order) return never;
  return real(steps) * (apply_seconds + orthogonalize_seconds(order, basis / 2, width)) +
         2 * subset_eigen_seconds(basis, request.expected + width, request.expected);
}

double matrix_eigen_seconds(Index order, const Request& request) {
  const Index width = lanczos_width(request.expected, 8);
  return std::min(direct_eigen_seconds(order, request),
                  lanczos_seconds(order, request, width, matrix_apply_seconds(order, width)));
}

double cross_route_seconds(const Shape& shape, double eigen_seconds) {
  const double cells = real(shape.size) * real(shape.size);
  if (cells > 1e7 && 4 * sizeof(double) * cells > memory_limit()) return never;
  return shared(shape.cross_seconds()) + 4e-9 * cells + eigen_seconds;
}

}  // namespace eigenpca::detail
