// Symmetric eigenproblems and the Cholesky factorisation.
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/Jacobi>
#include <cmath>

#include "kernels/isa/common.hpp"
#include "kernels/isa/tridiagonal.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

bool eigh(Mat<double> a, double* values) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(stored(a));
  stored(a) = solver.eigenvectors();
  Eigen::VectorXd::Map(values, a.rows) = solver.eigenvalues();
  return solver.info() == Eigen::Success;
}

/// N rows, from row i on, of some columns. `at_column` has each column's own entry of v, w and u.
template <int N, int Columns>
EIGENPCA_INLINE void update_rows(double* const* columns, Index i, const double* v, const double* w,
                                 const double* u, double* product, const double (*at_column)[3],
                                 Lanes<double, N>* dots) {
  const Lanes<double, N> vs = at<N>(v + i);
  const Lanes<double, N> ws = at<N>(w + i);
  const Lanes<double, N> us = at<N>(u + i);
  Lanes<double, N> sum = at<N>(product + i);
  unrolled<Columns>([&](auto c) {
    const Lanes<double, N> x = at<N>(columns[c] + i) - vs * at_column[c][1] - ws * at_column[c][0];
    at<N>(columns[c] + i) = x;
    dots[c] += x * us;
    sum += x * at_column[c][2];
  });
  at<N>(product + i) = sum;
}

/// Columns j ... j + Columns - 1 share their loads of the vectors.
template <int Columns>
EIGENPCA_FLATTEN void update_columns(Mat<double> a, Index j, const double* v, const double* w,
                                     const double* u, double* product) {
  constexpr int width = lanes<double>;
  double* columns[Columns];
  double at_column[Columns][3];
  Lanes<double, width> dots[Columns];
  Lanes<double, 1> last_dots[Columns];
  unrolled<Columns>([&](auto c) {
    columns[c] = &a(0, j + c);
    at_column[c][0] = v[j + c];
    at_column[c][1] = w[j + c];
    at_column[c][2] = u[j + c];
    dots[c].setZero();
    last_dots[c].setZero();
    for (Index i = j + c; i < j + Columns; ++i) {  // the corner on the diagonal
      const double x = columns[c][i] -= v[i] * w[j + c] + w[i] * v[j + c];
      last_dots[c] += x * u[i];
      if (i > j + c) product[i] += x * u[j + c];
    }
  });
  Index i = j + Columns;
  for (; (a.rows - i) % width != 0; ++i)
    update_rows<1, Columns>(columns, i, v, w, u, product, at_column, last_dots);
  for (; i < a.rows; i += width)
    update_rows<width, Columns>(columns, i, v, w, u, product, at_column, dots);
  unrolled<Columns>([&](auto c) { product[j + c] += dots[c].sum() + last_dots[c][0]; });
}

void update_and_multiply(Mat<double> a, Index begin, Index end, const double* v, const double* w,
                         const double* u, double* product) {
  constexpr int together = 3;  // with their constants, they fill the registers
  Index j = begin;
  for (; j + together <= end; j += together) update_columns<together>(a, j, v, w, u, product);
  for (; j < end; ++j) update_columns<1>(a, j, v, w, u, product);
}

Index jacobi_column(Mat<double> matrix, Mat<double> vectors, Index p, double negligible) {
  auto a = stored(matrix);
  Index rotations = 0;
  for (Index q = p + 1; q < a.rows(); ++q) {
    const double off = a(q, p);
    if (!(std::fabs(off) > negligible)) continue;
    const double first = a(p, p);
    const double second = a(q, q);
    Eigen::JacobiRotation<double> rotation;
    rotation.makeJacobi(first, off, second);
    a.applyOnTheRight(p, q, rotation);
    stored(vectors).applyOnTheRight(p, q, rotation);
    // Rotating the rows would give the columns again, except in the 2 x 2 block, which is known.
    const double moved = off * rotation.s() / rotation.c();
    a(p, p) = first - moved;
    a(q, q) = second + moved;
    a(p, q) = a(q, p) = 0;
    for (Index j = 0; j < a.cols(); ++j) a(q, j) = a(j, q);
    ++rotations;
  }
  for (Index j = 0; j < a.cols(); ++j) a(p, j) = a(j, p);
  return rotations;
}

bool cholesky(Mat<double> a) {
  auto lower = stored(a);
  return Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(lower).info() == Eigen::Success;
}

void solve_triangular(Mat<double> b, Mat<double> lower) {
  stored(lower).transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(
      stored(b));
}

}  // namespace

void install_eigh(Kernels& table) {
  table.eigh = eigh;
  table.update_and_multiply = update_and_multiply;
  table.bisect = bisect;
  table.inverse_iterate = [](Bands t, const double* values, Mat<double> vectors) {
    return InverseIteration(t).find_vectors(values, vectors);
  };
  table.jacobi_column = jacobi_column;
  table.cholesky = cholesky;
  table.solve_triangular = solve_triangular;
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
