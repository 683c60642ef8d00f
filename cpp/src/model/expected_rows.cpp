#include "model/expected_rows.hpp"

#include "base/memory.hpp"
#include "kernels/algebra.hpp"
#include "model/fit.hpp"
#include "solvers/direct.hpp"

namespace eigenpca::detail {
namespace {

using Eigen::placeholders::all;

/// The conditional covariances of the gaps, summed in the ways that are needed.
struct Uncertainty {
  Array by_column;  // the diagonal of their weighted sum
  Matrix sum;       // the whole of it, unless the data is wide
  Array by_row;     // the root of each one's trace, in the features' units
};

/// Puts each gap at its expected value.
Uncertainty fill_gaps(Incomplete& data, const Array& weights, const Factors& factors,
                      const Array& deviation, bool wide) {
  const Index d = data.values.rows();
  const Array noise = factors.noise();
  Uncertainty u{Array::Zero(d), Matrix::Zero(wide ? 0 : d, wide ? 0 : d),
                Array::Zero(weights.size())};
  std::vector<Index> gaps;
  for_posteriors(data, factors, [&](Index row, const Vector& mean, const Matrix& covariance) {
    gaps.clear();
    for (Index j = 0; j < d; ++j) {
      if (std::isnan(data.values(j, row))) gaps.push_back(j);
    }
    if (gaps.empty()) return;
    checkpoint();
    Array variances = noise(gaps);
    data.values(gaps, row) = factors.mean()(gaps);
    if (!wide) u.sum.diagonal()(gaps) += weights[row] * variances.matrix();
    if (factors.rank() > 0) {
      const Matrix loadings = factors.loadings()(all, gaps);
      const Matrix spread = product(mat(covariance), mat(loadings));
      data.values(gaps, row) += product(mat(loadings).t(), mat(mean));
      variances += loadings.cwiseProduct(spread).colwise().sum().transpose().array().max(0);
      if (!wide) u.sum(gaps, gaps) += weights[row] * product(mat(loadings).t(), mat(spread));
    }
    u.by_column(gaps) += weights[row] * variances;
    if (wide) u.by_row[row] = Vector(variances.sqrt() * deviation(gaps)).stableNorm();
  });
  return u;
}

/// F with F * F' = u.sum, in the features' units. A feature without gaps has exact zeros.
Matrix root_of(const Uncertainty& u, const Standardization& units) {
  std::vector<Index> gapped;
  for (Index j = 0; j < u.by_column.size(); ++j) {
    if (u.by_column[j] > 0) gapped.push_back(j);
  }
  const Spectrum s = all_eigenpairs(Matrix(u.sum(gapped, gapped)));
  Matrix root = Matrix::Zero(units.mean.size(), s.vectors.cols());
  for (Index i = 0; i < s.vectors.rows(); ++i) {
    root.row(units.varying[gapped[i]]) = s.vectors.row(i).array() *
                                         s.values.transpose().array().max(0).sqrt() *
                                         units.deviation[gapped[i]];
  }
  return root;
}

/// Adds root * root' to the scatter of centred rows, by a pair of opposite rows for each column.
/// The total weight stays: the old rows give up three quarters of theirs, and are doubled instead.
void add_scatter(HeldRows& rows, const Matrix& root) {
  const Index pairs = root.cols();
  const double each = 0.75 * rows.weights.sum() / real(2 * pairs);
  const double length = 1 / std::sqrt(2 * each);
  rows.values *= 2;
  rows.weights /= 4;
  rows.values.conservativeResize(Eigen::NoChange, rows.values.cols() + 2 * pairs);
  rows.values.rightCols(2 * pairs) << length * root, -length * root;
  rows.weights.conservativeResize(rows.values.cols());
  rows.weights.tail(2 * pairs) = each;
}

/// Adds the squares of `lengths` to the diagonal of the rows' Gram matrix, and keeps their span.
/// One more feature for each row gives that Gram matrix. Its scores are then put back on
/// orthonormal axes among the true features.
void add_to_gram(HeldRows& rows, const Array& lengths, bool center) {
  const Index d = rows.values.rows();
  const Index n = rows.values.cols();
  rows.values.conservativeResize(d + n, Eigen::NoChange);
  rows.values.bottomRows(n) = lengths.matrix().asDiagonal();
  Options options;
  options.center = center;
  options.n_components = n;
  const auto model = fit(rows.view(), rows.weight_view(), options).model;
  const Index rank = model->report.rank;
  Matrix axes = Matrix::Map(model->components.data(), d + n, n).leftCols(rank);
  if (center) rows.values.colwise() -= Vector::Map(model->mean.data(), d + n);
  const Matrix scores = product(mat(axes).t(), mat(rows.values));
  axes.conservativeResize(d, Eigen::NoChange);
  orthonormalize(axes);
  rows.values = product(mat(axes), mat(scores));
}

}  // namespace

DataView HeldRows::view() const { return {view_of(mat(values).t())}; }

ExpectedRows expected_rows(Incomplete data, const Array& weights, const Factors& factors,
                           const Standardization& units, bool center, bool wide) {
  if (!wide) require_square(data.values.rows());
  const Uncertainty u = fill_gaps(data, weights, factors, units.deviation, wide);
  const Vector shares = weights / weights.sum();
  const Vector mean = product(mat(data.values), mat(shares));
  data.values.colwise() -= mean;
  Array variance = u.by_column / weights.sum();
  for (Index i = 0; i < shares.size(); ++i)
    variance += shares[i] * data.values.col(i).array().square();

  const Index d = units.mean.size();
  ExpectedRows expected{{Matrix::Zero(d, weights.size()), weights}, units.mean, Array::Zero(d)};
  expected.mean(units.varying) += units.deviation * mean.array();
  expected.deviation(units.varying) = units.deviation * variance.sqrt();
  HeldRows& rows = expected.rows;
  rows.values(units.varying, all) = units.deviation.matrix().asDiagonal() * data.values;
  data.values.resize(0, 0);
  if (!wide) add_scatter(rows, root_of(u, units));
  if (!center) rows.values.colwise() += expected.mean.matrix();
  if (wide) add_to_gram(rows, u.by_row, center);
  return expected;
}

}  // namespace eigenpca::detail
