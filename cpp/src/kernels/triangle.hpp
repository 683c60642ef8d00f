// Symmetric matrices that are held as their lower triangle, and how threads share one.
#pragma once

#include "base/cost.hpp"
#include "base/numbers.hpp"
#include "base/parallel.hpp"

namespace eigenpca::detail {

/// Strip `s` of a lower triangle's columns, cut so that the strips have about equal areas and each
/// begins at a multiple of `multiple`.
Range strip_of_triangle(Index order, Index strips, Index s, Index multiple = 1);

/// Calls body(j) for each column of a matrix of this order, on as many threads as it repays.
template <class Body>
void for_each_column(Index order, const Body& body) {
  constexpr Index together = 32;
  const int threads = threads_for(read_seconds(real(order) * real(order)));
  parallel_for((order + together - 1) / together, threads, [&](Index task) {
    for (Index j = task * together; j < std::min(order, (task + 1) * together); ++j) body(j);
  });
}

/// Zeros, above the diagonal too.
Matrix zero_square(Index order);

/// The lower triangle of `a`, with zeros above it.
Matrix lower_triangle(const MatrixRef& a);

/// The lower triangle of `sum` gains that of `term`.
void add_triangle(Matrix& sum, const Matrix& term);

/// The lower triangle of `sum` gains that of a * b' + b * a'. The upper one is scratch space.
void add_symmetric_product(Matrix& sum, const MatrixRef& a, const MatrixRef& b);

/// Products that read each cell of the lower triangle once. With a few vectors, reading is most of
/// the work. The matrix must outlive this, unchanged.
class Symmetric {
 public:
  explicit Symmetric(const Matrix& lower);

  Index order() const { return lower_.rows(); }
  Matrix times(const MatrixRef& v) const;

 private:
  using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  void add_strip(Range cols, const Rows& v, Rows& sum) const;

  const Matrix& lower_;
  Matrix diagonal_blocks_;  // whole, side by side
};

}  // namespace eigenpca::detail
