#include "solvers/direct.hpp"

#include "base/parallel.hpp"
#include "kernels/algebra.hpp"
#include "kernels/lapack.hpp"
#include "solvers/costs.hpp"
#include "solvers/jacobi.hpp"

namespace eigenpca::detail {
namespace {

using Decomposition = bool (*)(Mat<double>, double*);

bool is_finite(const Spectrum& s) { return std::isfinite(s.values.sum() + s.vectors.sum()); }

/// Tries LAPACK's version of a decomposition, if it suits, and then Eigen's.
bool decompose(const MatrixRef& a, Decomposition lapack, Decomposition eigen, Spectrum& s) {
  const auto attempt = [&](Decomposition decomposition) {
    checkpoint();
    s.vectors = a;
    s.values.resize(a.rows());
    return decomposition(mat(s.vectors), s.values.data()) && is_finite(s);
  };
  return (lapack_suits(a.rows(), 250) && attempt(lapack)) || attempt(eigen);
}

}  // namespace

Spectrum all_eigenpairs(const MatrixRef& a) {
  Spectrum s;
  if (!decompose(a, lapack_eigh, kernels().eigh, s)) return jacobi(a);
  s.values.reverseInPlace();
  s.vectors.rowwise().reverseInPlace();
  return s;
}

Spectrum leading_eigenpairs(const MatrixRef& a, const Request& request, bool may_use_lapack) {
  const Index order = a.rows();
  if (order > 2 && (direct_eigen_seconds(order, request) < full_eigen_seconds(order) ||
                    (!may_use_lapack && lapack_suits(order)))) {
    Spectrum s{Vector(order), a};
    Index known = 0;
    Index count = 0;
    if (kernels().eigh_leading(mat(s.vectors), s.values.data(), request.wanted, known, count)) {
      s.values.conservativeResize(known);
      s.vectors.conservativeResize(order, count);
      if (is_finite(s)) {
        orthonormalize(s.vectors);
        return s;
      }
    }
  }
  return all_eigenpairs(a);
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
