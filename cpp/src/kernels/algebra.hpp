// Threaded products of the library's own matrices, on the kernels in use.
#pragma once

#include "base/numbers.hpp"
#include "base/random.hpp"
#include "kernels/dispatch.hpp"

namespace eigenpca::detail {

/// A kernel's view of a matrix, or of a block of one. It does not keep `m` alive.
template <class Derived>
Mat<typename Derived::Scalar> mat(const Eigen::DenseBase<Derived>& m) {
  return {const_cast<typename Derived::Scalar*>(m.derived().data()), m.rows(), m.cols(),
          m.derived().outerStride(), Derived::IsRowMajor != 0};
}

/// c = a * b, c += a * b or c -= a * b.
void multiply(Mat<double> c, Mat<double> a, Mat<double> b, Update update);

/// a * b
Matrix product(Mat<double> a, Mat<double> b);

/// v' * v
Matrix inner_products(Mat<double> v);

/// Copies the lower triangle of a square matrix over the upper one.
void mirror(Matrix& a);

/// Takes from `v` its part in the span of the orthonormal `basis`; returns the coefficients.
Matrix project_out(Eigen::Ref<Matrix> v, const MatrixRef& basis);

/// Makes the columns of `v` orthonormal, in order, and orthogonal to the orthonormal `basis`.
/// A column that depends on earlier ones becomes a new direction. There must be room for them all.
void orthonormalize(Eigen::Ref<Matrix> v, const MatrixRef& basis = Matrix());

/// Entries uniform in [-1, 1).
Matrix random_matrix(Index rows, Index cols, Random& random);

}  // namespace eigenpca::detail
