#include "solvers/direct.hpp"

#include <memory>

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "kernels/algebra.hpp"
#include "kernels/lapack.hpp"
#include "kernels/triangle.hpp"
#include "solvers/costs.hpp"
#include "solvers/jacobi.hpp"
#include "solvers/subset.hpp"
#include "solvers/tridiagonal_form.hpp"

namespace eigenpca::detail {
namespace {

/// Tries LAPACK's version of a decomposition, if there is one and it suits, and then Eigen's.
bool decompose(const MatrixRef& a, Decomposition (*lapack)(), const Decomposition& eigen,
               Spectrum& s) {
  const auto attempt = [&](const Decomposition& routine) {
    checkpoint();
    s = {};
    s = Spectrum{Vector(a.rows()), large_matrix(a.rows(), a.cols())};
    for_each_column(a.rows(), [&](Index j) { s.vectors.col(j) = a.col(j); });
    return routine(mat(s.vectors), s.values.data()) && s.is_finite();
  };
  return (lapack != nullptr && lapack_suits(a.rows(), 250) && attempt(lapack())) || attempt(eigen);
}

/// LAPACK's own reduction is half of its time, and reads the matrix twice in each step.
Decomposition quickest_lapack_eigh() {
  TridiagonalSolver solve = lapack_tridiagonal();
  if (!solve) return lapack_eigh();
  return [solve = std::move(solve)](Mat<double> a, double* values) {
    return TridiagonalForm(Matrix::Map(a.data, a.rows, a.cols)).decompose(solve, a, values);
  };
}

}  // namespace

Spectrum all_eigenpairs(const MatrixRef& a, bool may_use_lapack) {
  Spectrum s;
  if (!decompose(a, may_use_lapack ? quickest_lapack_eigh : nullptr, kernels().eigh, s))
    return jacobi(a);
  s.values.reverseInPlace();
  s.vectors.rowwise().reverseInPlace();
  return s;
}

Spectrum leading_eigenpairs(const MatrixRef& a, const Request& request, bool may_use_lapack) {
  const Index order = a.rows();
  if (order > 2 && (direct_eigen_seconds(order, request) < full_eigen_seconds(order) ||
                    (!may_use_lapack && lapack_suits(order)))) {
    if (auto s = subset(a, request)) return std::move(*s);
  }
  return all_eigenpairs(a, may_use_lapack);
}

Spectrum singular_pairs(const Matrix& a) {
  Spectrum s;
  if (!decompose(a, lapack_svd, kernels().svd, s)) {
    // The eigenvalues of [0 a; a' 0] are the singular values, with both signs and to full accuracy.
    const Index order = a.rows();
    Matrix doubled = Matrix::Zero(2 * order, 2 * order);
    doubled.bottomLeftCorner(order, order) = a.transpose();
    const Spectrum pairs = all_eigenpairs(doubled);
    s.values = pairs.values.head(order).cwiseMax(0);
    s.vectors = pairs.vectors.bottomLeftCorner(order, order);
    orthonormalize(s.vectors);
  }
  s.values = s.values.cwiseAbs2();
  s.solver = Solver::full;
  return s;
}

}  // namespace eigenpca::detail
