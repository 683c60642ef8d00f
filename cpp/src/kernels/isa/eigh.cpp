// Symmetric eigenproblems and the Cholesky factorisation.
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/Jacobi>
#include <cmath>

#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

bool eigh(Mat<double> a, double* values) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(stored(a));
  stored(a) = solver.eigenvectors();
  Eigen::VectorXd::Map(values, a.rows) = solver.eigenvalues();
  return solver.info() == Eigen::Success;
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
  table.jacobi_column = jacobi_column;
  table.cholesky = cholesky;
  table.solve_triangular = solve_triangular;
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
