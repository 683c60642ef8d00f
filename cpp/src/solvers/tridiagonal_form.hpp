#pragma once

#include "base/numbers.hpp"
#include "kernels/lapack.hpp"

namespace eigenpca::detail {

/// A symmetric matrix as norm * Q * T * Q', with T tridiagonal and Q a product of Householder
/// reflections (Golub and Van Loan, Matrix Computations, section 8.3.1). Eigen's version uses one
/// thread and reads the matrix twice in each step; this shares one sweep between threads.
class TridiagonalForm {
 public:
  /// The lower triangle of `a`, of order 3 or more, is read.
  explicit TridiagonalForm(const MatrixRef& a);

  double norm() const { return norm_; }
  Bands bands() const { return {diagonal_.data(), below_.data(), order_}; }

  /// x = Q * x
  void reflect(Matrix& x) const;

  /// Finds all eigenpairs of the matrix with `solve`, in ascending order, or returns false.
  bool decompose(const TridiagonalSolver& solve, Mat<double> vectors, double* values);

 private:
  void reduce();

  Index order_;
  /// Below its second diagonal, column j has the tail of a vector v, whose head is 1, of the
  /// reflection I - factors_[j] * v * v'.
  Matrix packed_;
  Array factors_;
  Array diagonal_;
  Array below_;
  double norm_ = 0;
};

}  // namespace eigenpca::detail
