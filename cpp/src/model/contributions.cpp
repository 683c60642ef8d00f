// Reconstruction-based contributions (Alcala and Qin, 2009). If a statistic is z'Mz, the best
// correction of feature j alone takes (Mz)_j^2 / M_jj from it.
#include "base/errors.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"
#include "model/rows.hpp"
#include "model/spread.hpp"

namespace eigenpca {

using namespace detail;

namespace {

/// For Q, M = I - VV' and Mz is the residual. This is 1 / sqrt(M_jj), for rows as they are read.
Array residual_gains(const Model& model) {
  // A smaller M_jj is mostly rounding: the feature lies in the span, and cannot change Q.
  constexpr double least = 1e-12;
  const auto axes = Matrix::Map(model.components.data(), model.n_features, model.n_components);
  const Array diagonal = 1 - axes.rowwise().squaredNorm().array();
  if (Spread(model).spare == 0) return Array::Zero(model.n_features);
  return (diagonal > least).select(model.projection->divisor * diagonal.rsqrt(), 0);
}

/// For T-squared, M = W'W with W the whitened components. The scores times this k x d matrix are
/// (Mz)_j / sqrt(M_jj).
Matrix whitened_directions(const Model& model) {
  const auto whitening = model.projection->whitening.matrix().asDiagonal();
  Matrix directions =
      whitening *
      Matrix::Map(model.components.data(), model.n_features, model.n_components).transpose();
  for (auto direction : directions.colwise()) direction.stableNormalize();
  return whitening * directions;
}

}  // namespace

void Model::contributions(RowMeasure statistic, const DataView& x, OutputView out,
                          const Options& options) const {
  const bool of_q = statistic == RowMeasure::q_residual;
  if (!of_q && statistic != RowMeasure::hotelling_t2)
    refuse("That statistic has no contributions. Pass q_residual or hotelling_t2.");
  const Call call(options);
  require_orthonormal(*this);
  const Array ones = Array::Ones(n_features);
  const Array gains = of_q ? residual_gains(*this) : ones;
  const Matrix directions = of_q ? Matrix() : whitened_directions(*this);
  for_sources(*this, x, out, n_features, options,
              [&](const Source& source, const OutputView& part) {
                for_model_rows(*this, source, options.missing, [&](const ModelTile& tile) {
                  if (of_q) {
                    subtract_reconstruction(*this, tile.z, tile.y);
                  } else {
                    kernels().f64.multiply(tile.z, tile.y, mat(directions), Update::set, {});
                  }
                  for (Index i = 0; i < tile.rows.size; ++i) {
                    auto row = Array::Map(&tile.z(i, 0), n_features);
                    row = (row * gains).square();
                  }
                  store(tile.z, ones.data(), nullptr, part, tile.rows.begin, 0);
                });
              });
}

}  // namespace eigenpca
