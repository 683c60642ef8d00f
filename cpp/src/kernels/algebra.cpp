#include "kernels/algebra.hpp"

#include <stdexcept>

#include "base/cost.hpp"
#include "base/parallel.hpp"

namespace eigenpca::detail {
namespace {

/// Calls body(rows) on all threads, in pieces short enough to be cancelled.
template <class Body>
void share_rows(Index rows, double flops, const Body& body) {
  const double seconds = flop_seconds(flops);
  const auto step = static_cast<Index>(real(rows) / std::max(1.0, seconds / 0.2));
  for_parts(rows, threads_for(seconds),
            [&](Index, Range part) { for_tiles(part, std::max<Index>(step, 48), body); });
}

/// Scales columns to unit length. A zero column becomes a random one.
void normalize(Eigen::Ref<Matrix>& v, Random& random) {
  for (auto column : v.colwise()) {
    double squares = column.squaredNorm();
    if (squares < 1e-280) squares = (column = random_matrix(v.rows(), 1, random)).squaredNorm();
    column *= 1 / std::sqrt(squares);
  }
}

}  // namespace

void multiply(Mat<double> c, Mat<double> a, Mat<double> b, Update update) {
  if (c.cols > c.rows) return multiply(c.t(), b.t(), a.t(), update);
  share_rows(c.rows, 2 * real(c.rows) * real(c.cols) * real(a.cols), [&](Range rows) {
    kernels().f64.multiply(c.middle_rows(rows.begin, rows.size),
                           a.middle_rows(rows.begin, rows.size), b, update, {});
  });
}

Matrix product(Mat<double> a, Mat<double> b) {
  Matrix c(a.rows, b.cols);
  multiply(mat(c), a, b, Update::set);
  return c;
}

// By strips of the lower triangle.
Matrix inner_products(Mat<double> v) {
  Matrix c(v.cols, v.cols);
  const Index strip = v.cols > 8 * thin_width ? 3 * thin_width : thin_width;
  for_pieces({0, v.cols}, strip, [&](Range cols) {
    const Index below = v.cols - cols.begin;
    multiply(mat(c).block(cols.begin, cols.begin, below, cols.size),
             v.middle_cols(cols.begin, below).t(), v.middle_cols(cols.begin, cols.size),
             Update::set);
  });
  mirror(c);
  return c;
}

void mirror(Matrix& a) {
  const Index n = a.rows();
  for_pieces({0, n}, 16, [&](Range cols) {
    for (Index i = cols.begin + 1; i < n; ++i) {
      for (Index j = cols.begin; j < std::min(i, cols.end()); ++j) a(j, i) = a(i, j);
    }
  });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a Ref is a view, and is written through
Matrix project_out(Eigen::Ref<Matrix> v, const MatrixRef& basis) {
  Matrix coefficients = product(mat(basis).t(), mat(v));
  multiply(mat(v), mat(basis), mat(coefficients), Update::subtract);
  return coefficients;
}

// Shifted Cholesky QR (Fukaya et al., 2020), repeated until a round finds little to do. Each round
// magnifies what is left of a dependent column, so nothing above rounding is ever dropped.
void orthonormalize(Eigen::Ref<Matrix> v, const MatrixRef& basis) {
  const Index count = v.cols();
  if (count == 0) return;
  Random random(static_cast<std::uint64_t>(basis.cols()) + 1);
  double shift = 0;
  for (int round = 0; round < 40; ++round) {
    normalize(v, random);
    if (basis.cols() > 0) project_out(v, basis);
    Matrix factor = inner_products(mat(v));
    const double spread = factor.cwiseAbs().colwise().sum().maxCoeff();
    const double overlap =
        (factor - Matrix::Identity(count, count)).cwiseAbs().colwise().sum().maxCoeff();
    if (overlap < 32 * epsilon) return;
    factor.diagonal().array() += shift * spread;
    // So close to the identity, the Cholesky factor is the lower triangle, but for its diagonal.
    const bool nearly_done = shift == 0 && overlap < std::sqrt(epsilon);
    if (nearly_done) factor.diagonal() = factor.diagonal().cwiseSqrt();
    const bool factored =
        (nearly_done || kernels().cholesky(mat(factor))) && factor.diagonal().minCoeff() > 0;
    if (!factored || (shift == 0 && factor.diagonal().minCoeff() < 1e-7)) {
      // Rounding alone may never leave the span of the data, as with constant features.
      v += epsilon / std::sqrt(real(v.rows())) * random_matrix(v.rows(), count, random);
      shift = std::max(10 * shift, 1e-14);
      continue;
    }
    share_rows(v.rows(), real(v.size()) * (real(count) + 48), [&](Range rows) {
      kernels().solve_triangular(mat(v).middle_rows(rows.begin, rows.size), mat(factor));
    });
    if (shift == 0 && overlap < 0.9) return;
    shift = 0;
  }
  throw std::runtime_error("eigenpca could not orthonormalise a block of vectors.");
}

Matrix random_matrix(Index rows, Index cols, Random& random) {
  Matrix m(rows, cols);
  for (double& entry : m.reshaped()) entry = random.symmetric();
  return m;
}

}  // namespace eigenpca::detail
