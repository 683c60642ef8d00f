#include "solvers/graded.hpp"

#include "base/parallel.hpp"
#include "kernels/algebra.hpp"
#include "solvers/direct.hpp"

namespace eigenpca::detail {
namespace {

/// An eigenvalue this far below the largest is still right to about 1e-10 of itself.
constexpr double level_depth = 1e-5;
/// A pivot under this share of its column's scale is rounding. The bound allows 45 epsilons.
constexpr double negligible_pivot = 16 * epsilon;
constexpr Index panel_width = 64;

/// L with a = L * L', by Cholesky's method with complete pivoting (Higham, 1990), in panels as in
/// LAPACK's dpstrf. Rows stay in their places, and L has a column for each pivot that is not
/// negligible.
Matrix pivoted_cholesky(Matrix a, const Vector& scales) {
  const Index order = a.rows();
  mirror(a);
  const Array doubt = negligible_pivot * scales.array();
  Array remaining = a.diagonal();
  Array open = Array::Ones(order);  // 0 for the rows that have been pivots
  Matrix factor(order, order);
  Index rank = 0;
  Index applied = 0;  // the columns that have been taken off `a`
  for (Index step = 0; step < order; ++step) {
    // A large column that has cancelled is retired before its rounding can reach smaller ones.
    Index p = 0;
    (open * (remaining.max(0) + doubt) + (open - 1)).maxCoeff(&p);
    if (remaining[p] > doubt[p]) {
      const Mat<double> pending = mat(factor).middle_cols(applied, rank - applied);
      const Vector row = factor.row(p).segment(applied, rank - applied);
      auto column = factor.col(rank++);
      column = a.col(p);
      if (pending.cols > 0) multiply(mat(column), pending, mat(row), Update::subtract);
      const double pivot = std::sqrt(remaining[p]);
      const Array limit = open * (remaining.max(0) + doubt).sqrt();  // by Cauchy and Schwarz
      column = (column.array() / pivot).min(limit).max(-limit);
      column[p] = pivot;
      remaining -= column.array().square();
    }
    open[p] = 0;
    if (rank - applied == panel_width) {
      const Mat<double> panel = mat(factor).middle_cols(applied, panel_width);
      multiply(mat(a), panel, panel.t(), Update::subtract);
      applied = rank;
      checkpoint();
    }
  }
  factor.conservativeResize(order, rank);
  return factor;
}

/// Projects until that stops shrinking the columns, since each round leaves eps of what it removes.
// NOLINTNEXTLINE(performance-unnecessary-value-param): a Ref is a view, and is written through
void remove_span(Eigen::Ref<Matrix> x, const MatrixRef& basis) {
  for (double before = x.norm(); basis.cols() > 0 && before > 0;) {
    project_out(x, basis);
    const double after = x.norm();
    if (after > before / 2) return;
    before = after;
  }
}

}  // namespace

// One-sided Jacobi in blocks. An orthogonal factor on the right changes each row only by eps of its
// own size. Each level takes that factor from the Gram matrix of what is left, and so splits off
// the leading few decades.
Spectrum graded_svd(Matrix x) {
  const Index order = x.rows();
  const Index count = x.cols();
  Spectrum s{Vector::Zero(order), {}};
  Index done = 0;
  while (done < count) {
    auto rest = x.rightCols(count - done);
    remove_span(rest, x.leftCols(done));
    const double largest = rest.cwiseAbs().maxCoeff();
    if (largest < 1e-150) break;  // its square would underflow
    const double unit = unit_for(largest);
    const Matrix scaled = rest * unit;
    const Spectrum level = all_eigenpairs(inner_products(mat(scaled)));
    multiply(mat(rest), mat(scaled), mat(level.vectors), Update::set);
    const Index found = (level.values.array() >= level_depth * level.values[0]).count();
    s.values.segment(done, found) = rest.leftCols(found).colwise().squaredNorm() / unit / unit;
    rest.rightCols(rest.cols() - found) /= unit;
    orthonormalize(rest.leftCols(found), x.leftCols(done));
    done += found;
  }
  Random random;
  x.conservativeResize(order, order);
  x.rightCols(order - done) = random_matrix(order, order - done, random);
  orthonormalize(x.rightCols(order - done), x.leftCols(done));
  s.vectors = std::move(x);
  s.graded = true;
  sort_descending(s);
  return s;
}

Spectrum graded_eigenpairs(Matrix a, const Vector& scales) {
  return graded_svd(pivoted_cholesky(std::move(a), scales));
}

}  // namespace eigenpca::detail
