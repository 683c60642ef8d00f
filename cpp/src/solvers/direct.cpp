#include "solvers/direct.hpp"

#include <memory>
#include <mutex>

#include "base/long_step.hpp"
#include "base/parallel.hpp"
#include "kernels/algebra.hpp"
#include "kernels/lapack.hpp"
#include "solvers/costs.hpp"
#include "solvers/jacobi.hpp"

namespace eigenpca::detail {
namespace {

bool is_finite(const Spectrum& s) { return std::isfinite(s.values.sum() + s.vectors.sum()); }

/// Whether decompose(s), with `a` copied into s.vectors, succeeded.
template <class Decompose>
bool attempt(const MatrixRef& a, Spectrum& s, const Decompose& decompose) {
  checkpoint();
  s = {};
  const auto work = std::make_shared<Spectrum>(Spectrum{Vector(a.rows()), a});
  if (!long_step(a.rows(), [work, decompose] { return decompose(*work); })) return false;
  s = std::move(*work);
  return is_finite(s);
}

/// Tries LAPACK's version of a decomposition, if it suits, and then Eigen's.
bool decompose(const MatrixRef& a, Decomposition (*lapack)(), const Decomposition& eigen,
               Spectrum& s) {
  const auto by = [&](const Decomposition& routine) {
    return attempt(
        a, s, [routine](Spectrum& out) { return routine(mat(out.vectors), out.values.data()); });
  };
  return (lapack != nullptr && lapack_suits(a.rows(), 250) && by(lapack())) || by(eigen);
}

/// The wanted pairs alone, by tridiagonal reduction.
bool decompose_leading(const MatrixRef& a, const Request& request, Spectrum& s) {
  struct Loan {
    std::mutex mutex;
    const Request* request = nullptr;
  };
  const auto loan = std::make_shared<Loan>();
  const auto lend = [&](const Request* lent) {
    const std::scoped_lock lock(loan->mutex);
    loan->request = lent;
  };
  lend(&request);
  try {
    return attempt(a, s, [loan](Spectrum& out) {
      const auto wanted = [&](const double* values, Index known) {
        const std::scoped_lock lock(loan->mutex);
        return loan->request != nullptr ? loan->request->wanted(values, known) : 0;
      };
      Index known = 0;
      Index count = 0;
      if (!kernels().eigh_leading(mat(out.vectors), out.values.data(), wanted, known, count))
        return false;
      out.values.conservativeResize(known);
      out.vectors.conservativeResize(Eigen::NoChange, count);
      return true;
    });
  } catch (...) {
    lend(nullptr);  // the step may outlive the request
    throw;
  }
}

}  // namespace

Spectrum all_eigenpairs(const MatrixRef& a, bool may_use_lapack) {
  Spectrum s;
  if (!decompose(a, may_use_lapack ? lapack_eigh : nullptr, kernels().eigh, s)) return jacobi(a);
  s.values.reverseInPlace();
  s.vectors.rowwise().reverseInPlace();
  return s;
}

Spectrum leading_eigenpairs(const MatrixRef& a, const Request& request, bool may_use_lapack) {
  const Index order = a.rows();
  if (order > 2 && (direct_eigen_seconds(order, request) < full_eigen_seconds(order) ||
                    (!may_use_lapack && lapack_suits(order)))) {
    if (Spectrum s; decompose_leading(a, request, s)) {
      orthonormalize(s.vectors);
      return s;
    }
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
