#include "model/projection.hpp"

#include "base/errors.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {
namespace {

/// Tested on one random vector, at the cost of transforming two rows.
bool is_orthonormal(const Model& model) {
  Random random;
  const Matrix probe = random_matrix(model.n_components, 1, random);
  const Mat<double> axes = components_of<double>(model);
  return product(axes, mat(product(axes.t(), mat(probe)))).isApprox(probe, 1e-4);
}

}  // namespace

Frame Projection::frame(const Model& model) const {
  const double unit = 1 / divisor;
  Frame f{Array::Constant(model.n_features, unit),
          unit * array_of(model.mean),
          array_of(model.scale).inverse().min(std::numeric_limits<double>::max()),
          {},
          {}};
  f.bias = -unit * array_of(model.mean_low) * f.gain;
  if (model.missing == Missing::mean || model.missing == Missing::zero)
    f.fill = unit * array_of(model.fill);
  return f;
}

Projection::Projection(const Model& model, bool fresh)
    : divisor(model.n_components > 0 && model.deviations[0] > 1e280 ? 0x1p64 : 2),
      plain(Array::Constant(model.n_components, divisor)) {
  const Frame f = frame(model);
  frame64 = TypedFrame<double>(f);
  if (model.n_components == 0) return;
  orthonormal = fresh || is_orthonormal(model);
  // Null components are left out of whitening, and out of the tests of what is safe.
  Array deviations = array_of(model.deviations);
  whitening = (divisor / deviations).min(std::numeric_limits<double>::max());
  if (model.ridge == 0) {
    whitening(model.null_components).setZero();
    deviations(model.null_components).setConstant(model.deviations[0]);
  }
  const auto moderate = [](const auto& sizes) { return (sizes > 1e-20 && sizes < 1e20).all(); };
  if (!moderate(f.gain) || !moderate(deviations)) return;
  near_origin =
      is_near_origin(array_of(model.mean) * f.gain, array_of(model.feature_deviations) * f.gain);
  if (model.single && (f.shift.abs() < 1e30).all()) {
    frame32 = TypedFrame<float>(f);
    components32.assign(model.components.begin(), model.components.end());
    float_whitens = deviations.minCoeff() > 3e-3 * deviations[0];
  }
}

void check_width(Index cols, Index expected) {
  if (cols != expected) {
    refuse("X has ", cols, " features, but PCA is expecting ", expected,
           " features as input. Pass the columns that it was fitted on.");
  }
}

void check_output(const OutputView& out, Index rows, Index cols) {
  if (out.rows != rows || out.cols != cols) {
    refuse("out has shape (", out.rows, ", ", out.cols, "), but the result has shape (", rows, ", ",
           cols, "). Pass an array of that shape.");
  }
}

}  // namespace eigenpca::detail
