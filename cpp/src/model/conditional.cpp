#include "model/conditional.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"

namespace eigenpca::detail {
namespace {

using Eigen::placeholders::all;
/// A Cholesky pivot below this share of the terms that made it has under nine good digits.
constexpr double least_pivot = 1e-7;
/// Its square, and that of its inverse, are still far from the ends of a double's range.
constexpr double most_stretch = 1e100;

}  // namespace

Conditional::Conditional(const Model& model) : model_(model) {
  require_orthonormal(model);
  const Spread spread = Spread::positive(model);
  complete_ = spread.spare == 0 && model.n_components > 0;
  const auto present = spread.present > 0;
  least_ =
      complete_ ? present.select(spread.along, spread.along.maxCoeff()).minCoeff() : spread.across;
  stretch_ = present.select(spread.along / least_, 1).min(most_stretch);
  const Array inverse = stretch_.inverse();
  const Vector shrink = complete_ ? inverse : (1 - inverse.square()).sqrt().eval();
  shrunk_ = shrink.asDiagonal() *
            Matrix::Map(model.components.data(), model.n_features, model.n_components).transpose();
}

double Conditional::fill(double* row) const {
  Row z(row, model_.n_features);
  std::vector<Index> gaps;
  for (Index j = 0; j < z.size(); ++j) {
    if (std::isnan(z[j])) gaps.push_back(j);
  }
  if (gaps.empty()) return 0;
  checkpoint();
  z(gaps).setZero();
  const std::optional<double> quick = model_.n_components > 0 ? by_precision(z, gaps) : 0;
  const double log_determinant = quick ? *quick : by_least_squares(z, gaps);
  // The filled row's density is that of the observed values, times the gaps' at its peak.
  return real(static_cast<Index>(gaps.size())) * (log_root_two_pi + std::log(least_)) +
         array_of(model_.scale)(gaps).log().sum() - log_determinant / 2;
}

std::optional<double> Conditional::by_precision(Row z, const std::vector<Index>& gaps) const {
  const Matrix part = shrunk_(all, gaps);
  // I - B'B over the gaps and I - BB' over the components give the same; take the smaller.
  const bool by_gaps = complete_ || part.cols() <= part.rows();
  const Mat<double> tall = by_gaps ? mat(part) : mat(part).t();
  Matrix system = Matrix::Identity(tall.cols, tall.cols);
  multiply(mat(system), tall.t(), tall, complete_ ? Update::set : Update::subtract);
  const Array terms = complete_ ? system.diagonal().array().eval() : Array::Ones(tall.cols).eval();
  if (!kernels().cholesky(mat(system))) return std::nullopt;
  const Array pivots = system.diagonal().array().square();
  if (!(pivots > least_pivot * terms).all()) return std::nullopt;

  Vector x = product(mat(shrunk_), mat(z));
  if (by_gaps) x = product(mat(part).t(), mat(x));
  system.triangularView<Eigen::Lower>().solveInPlace(x);
  system.transpose().triangularView<Eigen::Upper>().solveInPlace(x);
  if (!by_gaps) x = product(mat(part).t(), mat(x));
  z(gaps) = complete_ ? -x : x.eval();
  return pivots.log().sum();
}

// The latent scores t minimise |z - W t|^2 + |t|^2 over the observed values, in units of least_.
// QR keeps twice the digits of the normal equations, at a cost of d * k^2.
double Conditional::by_least_squares(Row z, const std::vector<Index>& gaps) const {
  const Index d = model_.n_features;
  const Index k = model_.n_components;
  const double unit = unit_for(z.cwiseAbs().maxCoeff());
  Matrix system(d + k, k + 1);
  system.topLeftCorner(d, k) = Matrix::Map(model_.components.data(), d, k) *
                               (stretch_.square() - 1).sqrt().matrix().asDiagonal();
  system.col(k).head(d) = unit * z;
  system.bottomRows(k).setIdentity();
  const Matrix at_gaps = system(gaps, Eigen::seqN(0, k));
  system(gaps, all).setZero();
  kernels().triangularize(mat(system));
  Vector scores = system.col(k).head(k);
  system.topLeftCorner(k, k).triangularView<Eigen::Upper>().solveInPlace(scores);
  z(gaps) = product(mat(at_gaps), mat(scores)) / unit;
  return 2 * (system.diagonal().head(k).array().abs() / stretch_).log().sum();
}

}  // namespace eigenpca::detail
