// Both steps are regressions on the observed values: of each row on the loadings, and of each
// column on the factors. With the outer products packed into vectors, the normal equations of them
// all are one matrix product with the indicator of what was observed.
#include "stats/factor_em.hpp"

#include <cmath>
#include <vector>

#include "base/cost.hpp"
#include "base/parallel.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {
namespace {

/// It leaves six digits to normal equations whose entries are as large as its inverse.
constexpr double least_noise = 1e-10;
/// The unbiased variance of two standardised values. More comes only from having no freedom left.
constexpr double most_noise = 2;
/// For each value of a column. It keeps loadings that the data leaves open from following rounding.
constexpr double least_ridge = 1e-8;
/// Each noise variance is drawn to their geometric mean, as by this many more observations. That
/// keeps it from zero (a Heywood case), and gives one to a column with hardly any values.
constexpr double noise_prior_count = 2;

/// Symmetric matrices are packed: the lower triangle, row after row.
constexpr Index packed_size(Index order) { return order * (order + 1) / 2; }
constexpr Index at(Index i, Index j) { return i >= j ? packed_size(i) + j : packed_size(j) + i; }

void add_outer_product(double* a, const double* v, Index order, double factor) {
  for (Index i = 0; i < order; a += ++i) {
    const double scaled = factor * v[i];
    for (Index j = 0; j <= i; ++j) a[j] += scaled * v[j];
  }
}

/// The sweep operator (Goodnight, 1979) on all but the last of `order` pivots. It turns
/// [A, b; b', c] into [-inverse(A), x; x', c - b'x] with Ax = b, and returns the log-determinant of
/// A. No pivot is below `least` but for rounding. `column` is scratch space.
double sweep(double* a, Index order, double least, Vector& column) {
  double log_determinant = 0;
  for (Index p = 0; p + 1 < order; ++p) {
    for (Index i = 0; i < order; ++i) column[i] = a[at(i, p)];
    const double pivot = std::max(column[p], least);
    const double inverse = 1 / pivot;
    log_determinant += std::log(pivot);
    add_outer_product(a, column.data(), order, -inverse);
    for (Index i = 0; i < order; ++i) a[at(i, p)] = column[i] * inverse;
    a[at(p, p)] = -inverse;
  }
  return log_determinant;
}

/// The E step for consecutive rows.
struct Posteriors {
  Matrix seen;    // d x rows: 1 where observed, else 0
  Matrix values;  // d x rows, with 0 at the gaps
  Matrix swept;   // for each row, packed: [-covariance, mean; mean', .] of its factors
  /// -2 log-likelihood, without the terms that are sums over single columns.
  double deviance = 0;
};

class Expectation {
 public:
  Expectation(const Incomplete& data, const Factors& factors) : data_(data), rank_(factors.rank()) {
    const Array precision = factors.noise().inverse();
    weighed_ = factors.table.topRows(rank_ + 1) * precision.matrix().asDiagonal();
    products_.setZero(packed_size(rank_ + 1), precision.size());
    for (Index j = 0; j < precision.size(); ++j)
      add_outer_product(&products_(0, j), &factors.table(0, j), rank_ + 1, precision[j]);
  }

  /// Calls use(some rows, their Posteriors) for all of `part`.
  void run(Range part, FunctionRef<void(Range, Posteriors&)> use) const {
    Posteriors tile;
    for_tiles(part, std::clamp<Index>(65536 / data_.values.rows(), 48, 512), [&](Range rows) {
      infer(rows, tile);
      use(rows, tile);
    });
  }

 private:
  void infer(Range rows, Posteriors& tile) const {
    const auto values = data_.values.middleCols(rows.begin, rows.size).array();
    tile.seen = (!values.isNaN()).cast<double>();
    tile.values = values.isNaN().select(0, values);
    tile.swept = product(mat(products_), mat(tile.seen));
    const Matrix sums = product(mat(weighed_), mat(tile.values));
    tile.deviance = 0;
    Vector scratch(rank_ + 1);
    for (Index i = 0; i < rows.size; ++i) {
      double* a = &tile.swept(0, i);
      double* last = a + packed_size(rank_);
      for (Index f = 0; f < rank_; ++f) {
        a[at(f, f)] += 1;
        last[f] = sums(f, i) - last[f];
      }
      last[rank_] -= 2 * sums(rank_, i);
      const double log_determinant = sweep(a, rank_ + 1, 1, scratch);
      tile.deviance += data_.weights[rows.begin + i] * (last[rank_] + log_determinant);
    }
  }

  const Incomplete& data_;
  Index rank_;
  Matrix weighed_;   // each column's (loadings, mean), over its noise variance
  Matrix products_;  // the same for their outer product, packed
};

/// The sufficient statistics, with u = (t, 1): weighted sums over rows.
struct Statistics {
  Statistics(Index rank, Index cols)
      : moments(Matrix::Zero(packed_size(rank + 1), cols)),
        crossed(Matrix::Zero(rank + 1, cols)),
        all_moments(Vector::Zero(moments.rows())) {}

  void add(Posteriors& tile, const double* weights) {
    const Index rank = crossed.rows() - 1;
    const Index inner = packed_size(rank);
    tile.swept.topRows(inner) *= -1;
    tile.swept.bottomRows(1).setOnes();
    for (auto row : tile.swept.colwise()) {
      add_outer_product(row.data(), row.data() + inner, rank, 1);
      row *= *weights++;
    }
    multiply(mat(moments), mat(tile.swept), mat(tile.seen).t(), Update::add);
    multiply(mat(crossed), mat(tile.swept).middle_rows(inner, rank + 1), mat(tile.values).t(),
             Update::add);
    all_moments += tile.swept.rowwise().sum();
    deviance += tile.deviance;
  }

  void merge(const Statistics& other) {
    moments += other.moments;
    crossed += other.crossed;
    all_moments += other.all_moments;
    deviance += other.deviance;
  }

  Matrix moments;      // for each column: E[u u'] where it is observed, packed
  Matrix crossed;      // for each column: E[u] times its value
  Vector all_moments;  // E[u u'] over all rows
  double deviance = 0;
};

Statistics expect(const Incomplete& data, const Factors& factors) {
  const Index n = data.values.cols();
  const Index d = data.values.rows();
  const Index size = packed_size(factors.rank() + 1);
  // Each part has sums of its own. Together they take no more room than the data.
  const int parts = static_cast<int>(std::clamp<Index>(
      n / size, 1, threads_for(flop_seconds(4 * real(n) * real(d + 64) * real(size)))));
  std::vector<Statistics> sums(parts, Statistics(factors.rank(), d));
  const Expectation expectation(data, factors);
  for_parts(n, parts, [&](Index number, Range part) {
    expectation.run(part, [&](Range rows, Posteriors& tile) {
      sums[number].add(tile, &data.weights[rows.begin]);
    });
  });
  for (int part = 1; part < parts; ++part) sums[0].merge(sums[part]);
  return std::move(sums[0]);
}

/// The M step. A column's variance is about 1, so its loadings have the prior N(0, 1 / r), which
/// matters only if it has few values. Its noise is divided by the degrees of freedom that are left.
Factors maximize(const Incomplete& data, const Statistics& sums, const Array& noise) {
  const Index rank = sums.crossed.rows() - 1;
  const double usual_noise = std::exp(noise.log().mean());
  Factors next{Matrix(rank + 2, noise.size())};
  const double seconds = flop_seconds(8 * real(noise.size()) * std::pow(real(rank + 4), 3));
  for_parts(noise.size(), threads_for(seconds), [&](Index, Range part) {
    Vector a(packed_size(rank + 2));
    Vector scratch(rank + 2);
    for (Index j = part.begin; j < part.end(); ++j) {
      if (j % 256 == 255) checkpoint();
      a << sums.moments.col(j), sums.crossed.col(j), data.squares[j];
      const double ridge = std::max(real(rank) * noise[j], least_ridge * data.observed[j]);
      for (Index f = 0; f < rank; ++f) a[at(f, f)] += ridge;
      sweep(a.data(), rank + 2, least_noise, scratch);
      auto column = next.table.col(j);
      column = a.tail(rank + 2);
      const double residual = column[rank + 1] - ridge * column.head(rank).squaredNorm();
      const double freedom = std::max(data.observed[j] - real(rank + 1), 0.0);
      const double variance =
          (residual + noise_prior_count * usual_noise) / (freedom + noise_prior_count);
      column[rank + 1] = std::log(std::clamp(variance, least_noise, most_noise));
    }
  });
  return next;
}

/// Parameter expansion (Liu, Rubin and Wu, 1998): the factors' own mean and covariance move into
/// the parameters. Without it, the loadings' lengths would creep when the noise is small.
void absorb_moments(Factors& factors, const Vector& moments) {
  const Index rank = factors.rank();
  const double weight = moments[at(rank, rank)];
  const Vector mean = moments.segment(packed_size(rank), rank) / weight;
  Matrix root = Matrix::Zero(rank, rank);
  for (Index i = 0; i < rank; ++i) {
    for (Index j = 0; j <= i; ++j) root(i, j) = moments[at(i, j)] / weight - mean[i] * mean[j];
  }
  if (!kernels().cholesky(mat(root))) return;
  factors.table.row(rank) += product(mat(mean).t(), mat(factors.loadings()));
  factors.table.topRows(rank) = product(mat(root).t(), mat(factors.loadings()));
}

/// Any rotation of the factors is the same model. This takes the one nearest to `previous`
/// (orthogonal Procrustes), so that the parameters settle when the model does.
void align(Factors& factors, const Factors& previous) {
  const Matrix overlap = product(mat(factors.loadings()), mat(previous.loadings()).t());
  Matrix right = overlap;  // NOLINT(performance-unnecessary-copy-initialization): svd overwrites it
  Vector values(factors.rank());
  if (!overlap.allFinite() || !kernels().svd(mat(right), values.data())) return;
  Matrix left = product(mat(overlap), mat(right));
  orthonormalize(left);
  const Matrix rotation = product(mat(right), mat(left).t());
  factors.table.topRows(factors.rank()) = product(mat(rotation), mat(factors.loadings()));
}

}  // namespace

Incomplete::Incomplete(Matrix by_column, Array counts)
    : values(std::move(by_column)),
      weights(std::move(counts)),
      observed(Array::Zero(values.rows())),
      squares(observed) {
  for (Index i = 0; i < values.cols(); ++i) {
    if (i % 64 == 0) checkpoint();
    const auto row = values.col(i).array();
    observed += weights[i] * (!row.isNaN()).cast<double>();
    squares += weights[i] * row.isNaN().select(0, row.square());
  }
}

Array Factors::noise() const { return table.row(rank() + 1).array().exp().max(least_noise); }

EmRound em_round(const Incomplete& data, const Factors& factors) {
  const Array noise = factors.noise();
  const Statistics sums = expect(data, factors);
  Factors next = maximize(data, sums, noise);
  if (factors.rank() > 0) {
    absorb_moments(next, sums.all_moments);
    align(next, factors);
  }
  const double by_columns = (data.squares / noise + data.observed * noise.log()).sum();
  return {std::move(next), -(sums.deviance + by_columns) / 2};
}

void for_posteriors(const Incomplete& data, const Factors& factors,
                    FunctionRef<void(Index, const Vector&, const Matrix&)> use) {
  const Index rank = factors.rank();
  Vector mean(rank);
  Matrix covariance(rank, rank);
  Expectation(data, factors).run({0, data.values.cols()}, [&](Range rows, Posteriors& tile) {
    for (Index row = 0; row < rows.size; ++row) {
      mean = tile.swept.col(row).segment(packed_size(rank), rank);
      for (Index j = 0; j < rank; ++j) {
        for (Index i = 0; i < rank; ++i) covariance(i, j) = -tile.swept(at(i, j), row);
      }
      use(rows.begin + row, mean, covariance);
    }
  });
}

}  // namespace eigenpca::detail
