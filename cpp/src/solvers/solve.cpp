#include "solvers/solve.hpp"

#include "kernels/algebra.hpp"
#include "solvers/costs.hpp"
#include "solvers/direct.hpp"
#include "solvers/jacobi.hpp"
#include "solvers/lanczos.hpp"
#include "solvers/randomized.hpp"
#include "solvers/refine.hpp"
#include "solvers/rounding.hpp"

namespace eigenpca::detail {
namespace {

class MatrixOperator final : public Operator {
 public:
  /// Fills in the upper triangle.
  explicit MatrixOperator(Matrix& matrix) : matrix_(matrix) { mirror(matrix); }
  Index size() const override { return matrix_.rows(); }
  Matrix apply(const MatrixRef& v) const override { return product(mat(matrix_).t(), mat(v)); }
  double seconds(Index width) const override { return matrix_apply_seconds(size(), width); }
  Index least_width(Index /*count*/) const override { return 8; }

 private:
  const Matrix& matrix_;
};

/// A caller who names Lanczos gets it, to full precision, wherever that costs next to nothing.
LanczosLimits limits_for(const Options& options, double seconds, bool single, double strictness) {
  if (options.svd_solver != Solver::lanczos) return {seconds, single, strictness};
  return seconds < 0.01 && !single ? LanczosLimits{0.1, false, 1e-6}
                                   : LanczosLimits{seconds, single, strictness};
}

std::optional<Spectrum> iterate_on_data(Centered& data, const Request& request,
                                        const Options& options) {
  const Shape& shape = data.shape();
  const double seconds = cross_route_seconds(shape, 2 * matrix_eigen_seconds(shape.size, request));
  std::optional<Spectrum> s =
      lanczos(data, request, limits_for(options, seconds, shape.single, 0.5));
  if (!s) return s;
  s->residual += product_error(1, 1, 1, shape.size, shape.single);
  const Index count = s->count(request);
  const Index head = certain_from_products(*s, 0, count, shape, request.bound);
  if (head == count) return s;
  begin_stage("refining");
  data.start_refining();
  return refine_leading(data, std::move(*s), head, request, 2 * seconds);
}

Spectrum solve_cross(Centered& data, Matrix& cross, Request& request, const Options& options) {
  if (cross.size() == 0) cross = data.cross();
  Spectrum s = solve_matrix(cross, request, options);
  const Shape summed = data.shape();
  const Index count = s.count(request);
  if (!s.exact || count == 0) return s;
  const Vector errors = cross_errors(s, count, cross, summed);
  s.residual += errors.maxCoeff() / s.values[0];
  const Index head = count_certain(s, errors, request.bound);
  if (head == count) return s;

  begin_stage("refining");
  data.start_refining();
  const bool has_all = s.vectors.cols() == summed.size;
  const double by_tail =
      refine_tail_seconds(summed, head) + (has_all ? 0 : full_eigen_seconds(summed.size));
  // A covariance in double is accurate enough for anything that came as float.
  const double by_sum =
      summed.single ? cross_route_seconds(data.shape(), matrix_eigen_seconds(summed.size, request))
                    : by_tail;
  const double seconds = std::min(by_tail, by_sum);
  if (!request.all_values && head > 0 && data.seconds(count) + 4 * data.seconds(8) < seconds / 2) {
    if (auto refined = refine_leading(data, s, head, request, seconds)) return std::move(*refined);
  }
  if (by_sum < by_tail || head == 0) {
    cross = data.cross();
    request.total = cross.trace();
    return solve_cross(data, cross, request, options);
  }
  if (!has_all) {
    Spectrum all = all_eigenpairs(cross);
    s.values = std::move(all.values);
    s.vectors = std::move(all.vectors);
  }
  refine_tail(data, s, head);
  return s;
}

/// From eigenvectors of the Gram matrix to those of the covariance. Null directions are dropped.
void lift(const Centered& data, Spectrum& s, const Request& request) {
  const double floor = request.bound.floor * request.bound.floor * s.values[0];
  const Index count = (s.values.head(s.count(request)).array() > floor).count();
  s.vectors = data.times(s.vectors.leftCols(count));
  orthonormalize(s.vectors);
  if (s.solver == Solver::covariance_eigh) s.solver = Solver::gram;
}

}  // namespace

Spectrum solve_matrix(Matrix& cross, const Request& request, const Options& options) {
  begin_stage("decomposing");
  const Solver solver = options.svd_solver;
  if (solver == Solver::jacobi) return jacobi(cross);
  if (solver == Solver::randomized) return randomized(MatrixOperator(cross), request, options);
  const double seconds = direct_eigen_seconds(cross.rows(), request);
  if ((solver == Solver::lanczos && !request.all_values) ||
      matrix_eigen_seconds(cross.rows(), request) < seconds) {
    // Steps on a matrix are cheap, so they go on until the vectors are as good as a direct
    // solver's.
    const double strictness = request.bound.residual < 1e-6 ? 1e-2 : 1e-3;
    if (auto s = lanczos(MatrixOperator(cross), request,
                         limits_for(options, seconds, false, strictness))) {
      if (solver != Solver::lanczos) s->solver = Solver::covariance_eigh;
      return std::move(*s);
    }
  }
  return leading_eigenpairs(cross, request);
}

Spectrum solve_data(Centered& data, Matrix cross, const Plan& plan, Request& request,
                    const Options& options) {
  begin_stage("solving");
  std::optional<Spectrum> s;
  if (plan.solver == Solver::full) {
    s = singular_pairs(data.triangle());
    s->residual = 64 * epsilon;
  } else if (plan.on_data) {
    s = plan.solver == Solver::randomized ? randomized(data, request, options)
                                          : iterate_on_data(data, request, options);
  }
  if (!s) s = solve_cross(data, cross, request, options);
  if (!s->exact) {
    // An approximate result is not refined, and rounding must not pass for variance in it.
    const double top = s->values[0];
    for (double& value : s->values)
      value = value > product_error(value, top, top, data.size(), plan.single) ? value : 0;
  }
  if (plan.side == Side::samples) lift(data, *s, request);
  return std::move(*s);
}

}  // namespace eigenpca::detail
