// The sweep of the reduction to tridiagonal form, and chosen eigenpairs of that form by bisection
// and inverse iteration (Golub and Van Loan, Matrix Computations, sections 8.3 and 8.4).
#include <cmath>

#include "base/random.hpp"
#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

/// N rows, from row i on, of some columns. `at_column` has each column's own entry of v, w and u.
template <int N, int Columns>
EIGENPCA_INLINE void update_rows(double* const* columns, Index i, const double* v, const double* w,
                                 const double* u, double* product, const double (*at_column)[3],
                                 Lanes<double, N>* dots) {
  const Lanes<double, N> vs = at<N>(v + i);
  const Lanes<double, N> ws = at<N>(w + i);
  const Lanes<double, N> us = at<N>(u + i);
  Lanes<double, N> sum = at<N>(product + i);
  unrolled<Columns>([&](auto c) {
    const Lanes<double, N> x = at<N>(columns[c] + i) - vs * at_column[c][1] - ws * at_column[c][0];
    at<N>(columns[c] + i) = x;
    dots[c] += x * us;
    sum += x * at_column[c][2];
  });
  at<N>(product + i) = sum;
}

/// Columns j ... j + Columns - 1 share their loads of the vectors.
template <int Columns>
EIGENPCA_FLATTEN void update_columns(Mat<double> a, Index j, const double* v, const double* w,
                                     const double* u, double* product) {
  constexpr int width = lanes<double>;
  double* columns[Columns];
  double at_column[Columns][3];
  Lanes<double, width> dots[Columns];
  Lanes<double, 1> last_dots[Columns];
  unrolled<Columns>([&](auto c) {
    columns[c] = &a(0, j + c);
    at_column[c][0] = v[j + c];
    at_column[c][1] = w[j + c];
    at_column[c][2] = u[j + c];
    dots[c].setZero();
    last_dots[c].setZero();
    for (Index i = j + c; i < j + Columns; ++i) {  // the corner on the diagonal
      const double x = columns[c][i] -= v[i] * w[j + c] + w[i] * v[j + c];
      last_dots[c] += x * u[i];
      if (i > j + c) product[i] += x * u[j + c];
    }
  });
  Index i = j + Columns;
  for (; (a.rows - i) % width != 0; ++i)
    update_rows<1, Columns>(columns, i, v, w, u, product, at_column, last_dots);
  for (; i < a.rows; i += width)
    update_rows<width, Columns>(columns, i, v, w, u, product, at_column, dots);
  unrolled<Columns>([&](auto c) { product[j + c] += dots[c].sum() + last_dots[c][0]; });
}

void update_and_multiply(Mat<double> a, Index begin, Index end, const double* v, const double* w,
                         const double* u, double* product) {
  constexpr int together = lanes<double> == 8 ? 6 : 3;  // with their constants, all the registers
  Index j = begin;
  for (; j + together <= end; j += together) update_columns<together>(a, j, v, w, u, product);
  for (; j < end; ++j) update_columns<1>(a, j, v, w, u, product);
}

/// Sturm's count: the positive pivots of T - shift. A zero pivot passes through as an infinity.
template <class Batch>
Batch count_above(Bands t, const Batch& shift) {
  Batch pivot = Batch::Ones();
  Batch count = Batch::Zero();
  for (Index i = 0; i < t.order; ++i) {
    pivot = (t.diagonal[i] - shift) - (t.below[i] * t.below[i] + 1e-290) / pivot;
    count += (pivot >= Batch::Zero()).select(Batch::Ones(), Batch::Zero());
  }
  return count;
}

EIGENPCA_FLATTEN void bisect(Bands t, Index first, Index count, double* values) {
  constexpr int batch = lanes<double> > 2 ? 16 : 8;  // enough at once to keep the divider busy
  using Batch = Lanes<double, batch>;
  for (Index done = 0; done < count; done += batch) {
    Batch rank;
    for (int k = 0; k < batch; ++k) rank[k] = static_cast<double>(first + done + k);
    Batch middle = Batch::Zero();
    double step = 0.5 + 1e-9;
    for (int halving = 0; halving < 54; ++halving, step /= 2) {
      middle +=
          (count_above(t, middle) > rank).select(Batch::Constant(step), Batch::Constant(-step));
    }
    for (int k = 0; k < batch && done + k < count; ++k) values[done + k] = middle[k];
  }
}

class InverseIteration {
 public:
  explicit InverseIteration(Bands t)
      : n_(t.order), diagonal_(t.diagonal, n_), below_(t.below, n_ + 1), factors_(5, n_) {}

  /// Fills the columns of `out` for the descending `values`. False if one did not converge.
  bool find_vectors(const double* values, Mat<double> out) {
    auto vectors = stored(out);
    Random random;
    Eigen::VectorXd x(n_);
    Index first_close = 0;
    for (Index j = 0; j < vectors.cols(); ++j) {
      // Vectors come out at an angle of eps / gap from orthogonal. The caller mends a small error,
      // but within a tight gap the iteration cannot tell them apart, and must be steered.
      while (values[first_close] - values[j] > cluster_gap) ++first_close;
      const auto cluster = vectors.middleCols(first_close, j - first_close);
      // A shift beside a repeated value amplifies its whole eigenspace evenly.
      const bool repeated = j > 0 && values[j - 1] - values[j] < 4 * eps;
      factor(values[j] + (repeated ? 8 * eps : 0));
      for (Index i = 0; i < n_; ++i) x[i] = random.symmetric();
      for (int step = 0;; ++step) {
        if (step == 6) return false;
        solve(x);
        if (first_close < j) x.noalias() -= cluster * (cluster.transpose() * x);
        x *= 1 / x.norm();
        if (step > 0 && residual(x, values[j]) <= 48 * eps) break;
      }
      vectors.col(j) = x;
    }
    return true;
  }

 private:
  static constexpr double eps = 0x1p-52;

  /// LU of T - shift with row exchanges. Column i of factors_ holds 1 / U(i, i), U(i, i + 1),
  /// U(i, i + 2), the multiplier, and whether rows i and i + 1 were exchanged.
  void factor(double shift) {
    const auto inverse = [](double pivot) { return std::fabs(pivot) < eps ? 1 / eps : 1 / pivot; };
    double pivot = diagonal_[0] - shift;
    double right = below_[1];
    for (Index i = 0; i < n_; ++i) {
      const double lower[3] = {below_[i + 1], i + 1 < n_ ? diagonal_[i + 1] - shift : 0,
                               i + 1 < n_ ? below_[i + 2] : 0};
      if (std::fabs(lower[0]) > std::fabs(pivot) && std::fabs(lower[0]) >= eps) {
        const double multiplier = pivot / lower[0];
        factors_.col(i) << 1 / lower[0], lower[1], lower[2], multiplier, 1;
        pivot = right - multiplier * lower[1];
        right = -multiplier * lower[2];
      } else {
        const double multiplier = lower[0] * inverse(pivot);
        factors_.col(i) << inverse(pivot), right, 0, multiplier, 0;
        pivot = lower[1] - multiplier * right;
        right = lower[2];
      }
    }
  }

  void solve(Eigen::VectorXd& x) const {
    double carried = x[0];
    for (Index i = 0; i + 1 < n_; ++i) {
      const bool exchanged = factors_(4, i) != 0;
      const double top = exchanged ? x[i + 1] : carried;
      carried = (exchanged ? carried : x[i + 1]) - factors_(3, i) * top;
      x[i] = top;
    }
    x[n_ - 1] = carried;
    double next = 0;
    double after = 0;
    for (Index i = n_ - 1; i >= 0; --i) {
      x[i] = (x[i] - factors_(2, i) * after - factors_(1, i) * next) * factors_(0, i);
      after = next;
      next = x[i];
    }
  }

  double residual(const Eigen::VectorXd& x, double value) const {
    Eigen::ArrayXd r = (diagonal_.array() - value) * x.array();
    const auto coupling = below_.segment(1, n_ - 1).array();
    r.head(n_ - 1) += coupling * x.tail(n_ - 1).array();
    r.tail(n_ - 1) += coupling * x.head(n_ - 1).array();
    return r.matrix().norm();
  }

  Index n_;
  Eigen::Map<const Eigen::VectorXd> diagonal_, below_;
  Eigen::Matrix<double, 5, Eigen::Dynamic> factors_;
};

}  // namespace

void install_tridiagonal(Kernels& table) {
  table.update_and_multiply = update_and_multiply;
  table.bisect = bisect;
  table.inverse_iterate = [](Bands t, const double* values, Mat<double> vectors) {
    return InverseIteration(t).find_vectors(values, vectors);
  };
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
