// Kaiser, "The varimax criterion for analytic rotation in factor analysis", Psychometrika 23
// (1958).
#include <numeric>

#include "base/parallel.hpp"
#include "base/sign.hpp"
#include "eigenpca/analysis.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"

namespace eigenpca {

using namespace detail;

namespace {

/// R's stats::varimax stops at these, and published loadings are reproduced only by doing the same.
constexpr double least_gain = 1e-5;
constexpr int most_steps = 1000;

/// The orthogonal matrix nearest to square `a`. `trace` gets the sum of a's singular values.
Matrix polar_factor(const Matrix& a, double& trace) {
  Matrix right = a;  // NOLINT(performance-unnecessary-copy-initialization): svd writes to it
  Vector values(a.cols());
  if (!kernels().svd(mat(right), values.data()))
    throw std::runtime_error("The singular value decomposition in varimax did not converge.");
  trace = values.sum();
  Matrix left = product(mat(a), mat(right));
  orthonormalize(left);
  return product(mat(left), mat(right).t());
}

/// Climbs by moving to the polar factor of the criterion's gradient (Jennrich, Psychometrika 66,
/// 2001). Each row of `rows` has length 1.
Matrix climb(const Matrix& rows, Matrix rotation) {
  double trace = 0;
  for (int step = 0; step < most_steps; ++step) {
    checkpoint();
    Matrix turned = product(mat(rows), mat(rotation));
    for (auto column : turned.colwise())
      column.array() *= column.array().square() - column.squaredNorm() / real(rows.rows());
    const double before = trace;
    rotation = polar_factor(product(mat(rows).t(), mat(turned)), trace);
    if (trace <= before * (1 + least_gain)) break;
  }
  return rotation;
}

/// Turns each pair of columns to its own best angle, in Kaiser's closed form, if that is far off.
/// The climb stalls where the gradient is zero, as at the start on symmetric data, and may circle
/// round the top. Returns whether any pair was turned.
bool turn_stalled_pairs(const Matrix& rows, Matrix& rotation) {
  constexpr double far_off = 0.02;      // radians; a finished climb is within about 0.003
  constexpr double flat_below = 1e-10;  // for each row: the criterion's rounding
  const double count = real(rows.rows());
  Matrix turned = product(mat(rows), mat(rotation));
  bool any = false;
  for (Index p = 0; p < turned.cols(); ++p) {
    checkpoint();
    for (Index q = 0; q < p; ++q) {
      const Array u = turned.col(p).array().square() - turned.col(q).array().square();
      const Array v = 2 * turned.col(p).array() * turned.col(q).array();
      const double sine = 2 * ((u * v).sum() - u.sum() * v.sum() / count);
      const double cosine =
          (u.square() - v.square()).sum() - (u.sum() * u.sum() - v.sum() * v.sum()) / count;
      const double angle = std::atan2(sine, cosine) / 4;
      if (std::abs(angle) < far_off || std::hypot(sine, cosine) < flat_below * count) continue;
      const Eigen::Matrix2d turn{{std::cos(angle), -std::sin(angle)},
                                 {std::sin(angle), std::cos(angle)}};
      for (Matrix* matrix : {&turned, &rotation}) {
        const Vector first = matrix->col(p);
        matrix->col(p) = turn(0, 0) * first + turn(1, 0) * matrix->col(q);
        matrix->col(q) = turn(0, 1) * first + turn(1, 1) * matrix->col(q);
      }
      any = true;
    }
  }
  return any;
}

/// Kaiser's normalisation. Features that load by rounding alone have no direction, and are left
/// out.
Matrix unit_rows(const Matrix& loadings, const Array& spread) {
  constexpr double rounding = 1e-12;
  const Vector lengths = loadings.rowwise().stableNorm();
  std::vector<Index> used;
  for (Index j = 0; j < lengths.size(); ++j) {
    if (lengths[j] > rounding * spread[j]) used.push_back(j);
  }
  return loadings(used, Eigen::placeholders::all).array().colwise() / lengths(used).array();
}

Matrix find_rotation(const Matrix& rows) {
  constexpr int most_sweeps = 50;
  Matrix rotation = Matrix::Identity(rows.cols(), rows.cols());
  if (rows.cols() < 2 || rows.rows() < 2) return rotation;
  rotation = climb(rows, rotation);
  for (int sweep = 0; sweep < most_sweeps && turn_stalled_pairs(rows, rotation);) ++sweep;
  return rotation;
}

}  // namespace

Rotation varimax(const Model& model, const Options& options) {
  const Call call(options);
  begin_stage("rotating");
  const Index d = model.n_features;
  const Index k = model.n_components;
  const std::vector<double> plain = feature_table(model, FeatureTable::loadings, options);
  const auto loadings = Matrix::Map(plain.data(), d, k);
  std::vector<Index> live;
  for (Index i = 0; i < k; ++i) {
    if (model.projection->whitening[i] > 0) live.push_back(i);
  }
  Matrix rotation = Matrix::Identity(k, k);
  rotation(live, live) =
      find_rotation(unit_rows(loadings(Eigen::placeholders::all, live),
                              array_of(model.feature_deviations) / array_of(model.scale)));

  const Matrix turned = k > 0 ? product(mat(loadings), mat(rotation)) : Matrix(d, 0);
  const Vector lengths = turned.colwise().stableNorm();
  std::vector<Index> order(k);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return lengths[a] > lengths[b]; });
  Rotation result{std::vector<double>(k * d), std::vector<double>(k), std::vector<double>(k * k)};
  for (Index i = 0; i < k; ++i) {
    auto factor = Vector::Map(&result.loadings[i * d], d);
    factor = turned.col(order[i]);
    fix_sign(factor);
    const double sign = factor == turned.col(order[i]) ? 1 : -1;
    Matrix::Map(result.matrix.data(), k, k).row(i) = sign * rotation.col(order[i]);
    result.variance[i] = lengths[order[i]] * lengths[order[i]];
  }
  return result;
}

}  // namespace eigenpca
