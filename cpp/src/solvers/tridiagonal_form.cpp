#include "solvers/tridiagonal_form.hpp"

#include <Eigen/Householder>

#include "base/parallel.hpp"
#include "kernels/algebra.hpp"
#include "kernels/triangle.hpp"

namespace eigenpca::detail {
namespace {

/// Threads meet after every step, which pays while the triangle has this many cells for each.
constexpr Index least_cells_per_thread = 12000;
constexpr Index steps_per_checkpoint = 64;

/// Applies the last reflection, a -= v * w' + w * v', to the columns from `first` on, and leaves
/// their product with u in the first column of `sums`, which has one for each thread.
void sweep(Matrix& a, Index first, const Vector& v, const Vector& w, const Vector& u,
           Matrix& sums) {
  const Index size = a.rows() - first;
  const Index parts = std::clamp<Index>(size * size / 2 / least_cells_per_thread, 1, sums.cols());
  parallel_for(parts, static_cast<int>(parts), [&](Index part) {
    sums.col(part).tail(size).setZero();
    const Range cols = strip_of_triangle(size, parts, part);
    kernels().update_and_multiply(mat(a), first + cols.begin, first + cols.end(), v.data(),
                                  w.data(), u.data(), &sums(0, part));
  });
  for (Index part = 1; part < parts; ++part) sums.col(0).tail(size) += sums.col(part).tail(size);
}

}  // namespace

TridiagonalForm::TridiagonalForm(const MatrixRef& a)
    : order_(a.rows()),
      packed_(lower_triangle(a)),
      factors_(order_),
      below_(Array::Zero(order_ + 1)) {
  reduce();
  diagonal_ = packed_.diagonal();
  // Gershgorin's bound
  norm_ =
      (diagonal_.abs() + below_.head(order_).abs() + below_.tail(order_).abs()).maxCoeff() + 1e-290;
  diagonal_ /= norm_;
  below_ /= norm_;
}

void TridiagonalForm::reduce() {
  Vector u = Vector::Zero(order_);  // this step's reflection
  Vector v = u;                     // the last one's, and what goes with it in the update
  Vector w = u;
  Matrix sums(order_, order_ * order_ < 4 * least_cells_per_thread ? 1 : thread_limit());
  for (Index j = 0;; ++j) {
    const Index size = order_ - 1 - j;
    packed_.col(j).tail(size + 1) -= v.tail(size + 1) * w[j] + w.tail(size + 1) * v[j];
    if (size == 0) return;
    packed_.col(j).tail(size).makeHouseholderInPlace(factors_[j], below_[j + 1]);
    u.tail(size) = packed_.col(j).tail(size);
    u[j + 1] = 1;
    sweep(packed_, j + 1, v, w, u, sums);
    const auto image = sums.col(0).tail(size);
    const double factor = factors_[j];
    w.tail(size) = factor * image - (factor * factor / 2 * image.dot(u.tail(size))) * u.tail(size);
    v.swap(u);
    if (j % steps_per_checkpoint == steps_per_checkpoint - 1) checkpoint();
  }
}

bool TridiagonalForm::decompose(const TridiagonalSolver& solve, Mat<double> vectors,
                                double* values) {
  auto spectrum = Array::Map(values, order_);
  spectrum = diagonal_;
  Array below = below_.tail(order_);
  const bool solved = solve(values, below.data(), mat(packed_), factors_.data(), vectors);
  spectrum *= norm_;
  return solved;
}

// A block of reflections at a time (the UT transform; Joffrain et al., 2006).
void TridiagonalForm::reflect(Matrix& x) const {
  // A wide block saves sweeps over an x that is too large for the cache.
  constexpr Index cached_cells = 1 << 20;
  const Index width = x.size() > cached_cells ? 144 : std::clamp<Index>(x.cols() / 8 * 8, 8, 48);
  for (Index end = order_ - 1; end > 0; end -= width) {
    checkpoint();
    const Index count = std::min(width, end);
    const Index height = order_ - 1 - (end - count);
    Matrix v = Matrix::Zero(height, count);  // last reflection first
    Array inverse = Array::Ones(count);
    for (Index c = 0; c < count; ++c) {
      const Index j = end - 1 - c;
      if (factors_[j] == 0) continue;
      inverse[c] = 1 / factors_[j];
      v.col(c).tail(order_ - 1 - j) << 1, packed_.col(j).tail(order_ - 2 - j);
    }
    Matrix lower = inner_products(mat(v));
    lower.diagonal() = inverse;
    const Mat<double> rows = mat(x.bottomRows(height));
    Matrix along = product(rows.t(), mat(v));
    kernels().solve_triangular(mat(along), mat(lower));
    multiply(rows, mat(v), mat(along).t(), Update::subtract);
  }
}

}  // namespace eigenpca::detail
