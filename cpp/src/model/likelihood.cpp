// The probabilistic model (Tipping and Bishop, 1999): the kept variances along the components, and
// the noise variance in every other direction.
#include "base/errors.hpp"
#include "base/memory.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"
#include "model/rows.hpp"

namespace eigenpca {

using namespace detail;

namespace {

/// The model's standard deviations. Those of zero are raised to the level that the fit could
/// resolve, so that a singular model still has a finite likelihood.
struct Spread {
  Array along;
  double across;

  Spread(const Model& model, bool positive)
      : along(array_of(model.deviations)), across(model.noise_deviation) {
    const bool full = model.n_components == model.n_features;
    if (positive) {
      const double largest = along.size() > 0 ? along[0] : across;
      const double floor =
          (largest > 0 ? std::clamp(largest, 1e-290, 1e308) : 1) * (model.single ? 1e-6 : 1e-8);
      if (!full && across == 0) across = floor;
      for (const Index i : model.null_components)
        along[i] = model.ridge > 0 ? along[i] : std::max(along[i], floor);
    }
    along = along.max(across);
  }
};

/// The formulas here hold only for orthonormal components, and a caller may have assigned others.
void require_orthonormal(const Model& model) {
  if (model.projection->orthonormal) return;
  refuse(
      "components_ was changed, and its rows are no longer orthonormal, which this method needs. "
      "Change a copy of it instead.");
}

}  // namespace

void Model::measure_rows(RowMeasure measure, const DataView& x, OutputView out,
                         const Options& options) const {
  const Call call(options);
  const Source source(x);
  check_width(source.cols(), n_features);
  check_output(out, source.rows(), 1);
  require_orthonormal(*this);
  const Index d = n_features;
  const Index k = n_components;
  // Each measure is offset + factor * (|scores * along|^2 + |residual * across|^2).
  Array along = projection->whitening;
  Array across;
  double factor = 1;
  double offset = 0;
  if (measure == RowMeasure::reconstruction_error) {
    along.setZero();
    if (k < d) across = array_of(scale) * (projection->divisor / std::sqrt(real(d)));
  } else if (measure == RowMeasure::log_likelihood) {
    const Spread spread(*this, true);
    along = projection->divisor / spread.along;
    if (k < d) across.setConstant(d, projection->divisor / spread.across);
    factor = -0.5;
    offset = -real(d) / 2 * std::log(2 * std::acos(-1.0)) - spread.along.log().sum() -
             array_of(scale).log().sum() - (k < d ? real(d - k) * std::log(spread.across) : 0);
  }
  for_model_rows(*this, source, [&](Index, Range rows, Mat<double> z, Mat<double> y) {
    // The residual is formed, not found by subtracting squares, which would cancel.
    if (across.size() > 0)
      kernels().f64.multiply(z, y, components_of<double>(*this), Update::subtract, {});
    Vector sums(rows.size);
    for (Index i = 0; i < rows.size; ++i) {
      sums[i] = (Array::Map(y.data + i * y.stride, k) * along).square().sum() +
                (Array::Map(&z(i, 0), across.size()) * across).square().sum();
    }
    store(mat(sums), &factor, &offset, out, rows.begin, 0);
  });
}

std::vector<double> Model::covariance(bool inverse, const Options& options) const {
  const Call call(options);
  const Index d = n_features;
  require_memory(real(d) * real(d), "a square matrix as wide as the data");
  if (inverse) require_orthonormal(*this);
  Spread spread(*this, inverse);
  Array factors = array_of(scale);
  if (inverse) {
    spread.along = spread.along.inverse();
    spread.across = n_components < d ? 1 / spread.across : 0;
    factors = factors.inverse();
  }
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
