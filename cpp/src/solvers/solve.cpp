#include "solvers/solve.hpp"

#include "kernels/algebra.hpp"
#include "solvers/costs.hpp"
#include "solvers/direct.hpp"
#include "solvers/graded.hpp"
#include "solvers/randomized.hpp"
#include "solvers/refine.hpp"
#include "solvers/solve_cross.hpp"
#include "solvers/solve_matrix.hpp"

namespace eigenpca::detail {
namespace {

constexpr double forever = std::numeric_limits<double>::infinity();
/// Of the bound, for an iteration on the data; rounding may take the rest.
constexpr double residual_share = 0.5;
/// Below this share of the largest column, the bound's term in m_i is the tighter one.
constexpr double graded_share = Bound::for_doubles().absolute / Bound::for_doubles().local;

ProductRounding rounding_of(const Centered& data) {
  return {data.shape().thin != Arithmetic::float64, data.size()};
}

/// Nothing if forming A'A turns out to be quicker.
std::optional<Spectrum> iterate_on_data(Centered& data, const Request& request,
                                        const Options& options) {
  const Shape& shape = data.shape();
  const double seconds = cross_route_seconds(shape, 2 * matrix_eigen_seconds(shape.size, request));
  const ProductRounding rounding = rounding_of(data);
  std::optional<LanczosResult> found =
      lanczos(data, request, limits_for(options, seconds, rounding, residual_share));
  if (!found) return std::nullopt;
  Spectrum& s = found->spectrum;
  s.residual += rounding.error(1, 1, 1);
  const Index head = count_certain(*found, 0, rounding, request);
  if (head == s.count(request)) return std::move(s);
  begin_stage("refining");
  data.use_double(true);
  return refine_leading(data, std::move(s), head, request, 2 * seconds);
}

/// How many of the wanted values meet the bound, if each singular value errs by eps times the
/// first. No method does better without telling the columns apart.
Index count_above_rounding(const Spectrum& s, const Request& request) {
  const double top = s.values[0];
  const double error = solver_rounding / 4 * std::sqrt(top);
  const auto is_safe = [&](double value) {
    return error * std::max(error / 2, std::sqrt(std::max(value, 0.0))) <=
           request.slack(value, top);
  };
  return std::find_if_not(s.values.data(), s.values.data() + s.count(request), is_safe) -
         s.values.data();
}

Spectrum solve_by_qr(const Centered& data, const Request& request) {
  const Matrix triangle = data.triangle();
  Spectrum s = singular_pairs(triangle);
  if (data.side() == Side::features && count_above_rounding(s, request) < request.max_rank &&
      request.columns->least_share < graded_share) {
    s = graded_svd(triangle.transpose());
  }
  s.solver = Solver::full;
  s.residual = solver_rounding;
  return s;
}

/// From eigenvectors of the Gram matrix to those of the covariance. Null directions are dropped.
Spectrum lift(Centered& data, Spectrum s, const Request& request) {
  const Index wanted = s.count(request);
  const Index safe = s.exact ? count_above_rounding(s, request) : wanted;
  const double floor = request.bound.floor(s.values[0], request.columns->least_share);
  const Index count = (s.values.head(safe).array() > floor).count();
  data.use_double(count > 0 && s.values[count - 1] < std::sqrt(epsilon) * s.values[0]);
  s.vectors = count > 0 ? data.times(s.vectors.leftCols(count)) : Matrix(data.shape().length, 0);
  orthonormalize(s.vectors);
  if (s.solver == Solver::covariance_eigh) s.solver = Solver::gram;
  if (safe == wanted) return s;
  // The Gram matrix mixes the columns, so what small ones add is found on the features side.
  begin_stage("refining");
  Centered features = data.transpose();
  features.use_double(true);
  s.vectors.conservativeResizeLike(Matrix::Zero(features.size(), wanted));
  return refine_leading(features, std::move(s), count, request, forever).value();
}

}  // namespace

Spectrum solve(Centered& data, Cross cross, const Plan& plan, Request& request,
               const Options& options) {
  begin_stage("solving");
  std::optional<Spectrum> s;
  if (plan.solver == Solver::full) {
    s = solve_by_qr(data, request);
  } else if (plan.on_data && plan.solver == Solver::randomized) {
    s = randomized(data, request, options);
  } else if (plan.on_data) {
    s = iterate_on_data(data, request, options);
  }
  if (!s) s = solve_cross(data, std::move(cross), plan, request, options);
  if (!s->exact) clear_rounding(*s, rounding_of(data));
  return data.side() == Side::samples ? lift(data, std::move(*s), request) : std::move(*s);
}

}  // namespace eigenpca::detail
