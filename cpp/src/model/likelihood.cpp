// What a Model says of each row, and its covariance. spread.hpp describes the distribution.
#include "base/memory.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"
#include "model/row_squares.hpp"
#include "model/spread.hpp"

namespace eigenpca {

using namespace detail;

namespace {

/// A row's measure is offset + factor * its sum of squares.
struct Formula {
  SquaresOf terms;
  double factor = 1;
  double offset = 0;
};

Formula log_likelihood(const Model& model) {
  const Spread spread = Spread::positive(model);
  const double divisor = model.projection->divisor;
  Array log_scales = array_of(model.scale).log() + log_root_two_pi;
  log_scales(model.report.empty_features).setZero();
  Formula f{{spread.present * divisor / spread.along, {}, false, true},
            -0.5,
            -log_scales.sum() - (spread.present * spread.along.log()).sum()};
  if (spread.spare > 0) {
    f.terms.across.setConstant(model.n_features, divisor / spread.across);
    f.offset -= real(spread.spare) * std::log(spread.across);
  }
  return f;
}

Formula formula_of(RowMeasure measure, const Model& model) {
  if (measure == RowMeasure::log_likelihood) return log_likelihood(model);
  Formula f;
  const double divisor = model.projection->divisor;
  const bool has_residual = Spread(model).spare > 0;
  if (measure == RowMeasure::hotelling_t2) {
    f.terms.along = model.projection->whitening;
  } else if (measure == RowMeasure::q_residual) {
    if (has_residual) f.terms.across.setConstant(model.n_features, divisor);
  } else {
    const Index used = model.n_features - static_cast<Index>(model.report.empty_features.size());
    f.terms.unclipped = std::isfinite(model.clip);
    if (has_residual || f.terms.unclipped)
      f.terms.across = array_of(model.scale) * (divisor / std::sqrt(real(used)));
  }
  return f;
}

}  // namespace

void Model::measure_rows(RowMeasure measure, const DataView& x, OutputView out,
                         const Options& options) const {
  const Call call(options);
  begin_stage("measuring rows");
  require_orthonormal(*this);
  const Formula f = formula_of(measure, *this);
  for_sources(*this, x, out, 1, options, [&](const Source& source, const OutputView& part) {
    const Vector sums = row_squares(*this, source, options.missing, f.terms);
    store(mat(sums), &f.factor, &f.offset, part, 0, 0);
  });
}

std::vector<double> Model::covariance(bool inverse, const Options& options) const {
  const Call call(options);
  const Index d = n_features;
  require_memory(real(d) * real(d), "a square matrix as wide as the data");
  if (inverse) require_orthonormal(*this);
  Spread spread = inverse ? Spread::positive(*this) : Spread(*this);
  Array factors = array_of(scale);
  if (inverse) {
    spread.along = spread.along.inverse();
    spread.across = spread.spare > 0 ? 1 / spread.across : 0;
    factors = factors.inverse();
  }
  factors(report.empty_features).setZero();
  // Squares are taken in a unit, so that an entry too large to hold is infinite and never NaN.
  const double unit =
      unit_for(std::max(spread.across, n_components > 0 ? spread.along.maxCoeff() : 0));
  const double noise = std::pow(spread.across * unit, 2);
  const auto axes = Matrix::Map(components.data(), d, n_components);
  const Matrix stretched = axes * ((spread.along * unit).square() - noise).matrix().asDiagonal();
  std::vector<double> result(d * d);
  auto matrix = Matrix::Map(result.data(), d, d);
  multiply(mat(matrix), mat(stretched), mat(axes).t(), Update::set);
  matrix.diagonal().array() += noise;
  for (Index j = 0; j < d; ++j) {
    for (Index i = j; i < d; ++i)
      matrix(j, i) = matrix(i, j) = matrix(i, j) / unit * factors[i] / unit * factors[j];
  }
  return result;
}

}  // namespace eigenpca
