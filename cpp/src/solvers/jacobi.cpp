#include "solvers/jacobi.hpp"

#include <stdexcept>

#include "base/parallel.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {

Spectrum jacobi(const MatrixRef& a) {
  const Index order = a.rows();
  Matrix work = a;
  mirror(work);
  Spectrum s{{}, Matrix::Identity(order, order), Solver::jacobi};
  const double negligible = epsilon * work.cwiseAbs().maxCoeff() / std::sqrt(real(order));
  for (int sweep = 0; sweep < 100 && work.allFinite(); ++sweep) {
    // Small entries wait while large ones remain, since later rotations would refill them.
    double off = 0;
    for (Index p = 0; p + 1 < order; ++p) off += work.col(p).tail(order - p - 1).cwiseAbs().sum();
    const double threshold = std::max(negligible, off / real(order) / real(order));
    Index rotations = 0;
    for (Index p = 0; p + 1 < order; ++p) {
      rotations += kernels().jacobi_column(mat(work), mat(s.vectors), p, threshold);
      if (order > 100) checkpoint();
    }
    if (rotations == 0) {
      s.values = work.diagonal();
      sort_descending(s);
      return s;
    }
  }
  throw std::runtime_error("eigenpca: no decomposition of this matrix converged.");
}

}  // namespace eigenpca::detail
