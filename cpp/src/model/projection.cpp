#include "model/projection.hpp"

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "eigenpca/blocks.hpp"
#include "kernels/algebra.hpp"
#include "model/rows.hpp"

namespace eigenpca::detail {
namespace {

/// Rows are halved, so that no difference overflows. Past this deviation their sums could, too.
constexpr double huge_deviation = 1e280;

/// Gains and deviations within this factor of 1, and shifts under its power 1.5, keep every term of
/// a product inside the range of float.
constexpr double float_range = 1e20;
constexpr double largest_float_shift = 1e30;

/// Whitening magnifies a float's rounding by the ratio of the deviations: here to 4e-5 at most.
constexpr double least_float_whitened = 3e-3;

/// A column further than this many of its own deviations from the origin loses digits in a product
/// in place, however near the origin the rows are.
constexpr double furthest_column = 64;

/// From here on, a DenseProjection takes a millisecond to make and megabytes to keep.
constexpr Index least_deferred_features = Index{1} << 16;

/// Tested on one random vector, at the cost of transforming two rows.
bool is_orthonormal(const Model& model) {
  Random random;
  const Matrix probe = random_matrix(model.n_components, 1, random);
  const Mat<double> axes = components_of<double>(model);
  return product(axes, mat(product(axes.t(), mat(probe)))).isApprox(probe, 1e-4);
}

/// What stands in for a gap, less the mean. Model::fill is that of the fitted policy.
Array fill_for(const Model& model, Missing policy, Range features) {
  const auto some = [&](const std::vector<double>& values) {
    return array_of(values).segment(features.begin, features.size);
  };
  if (policy == Missing::zero) return -some(model.mean);
  if (model.missing != Missing::zero) return some(model.fill);
  if ((array_of(model.mean) == 0).all()) {
    refuse(
        "This model was fitted with missing='zero' and is not centred, so it does not know the "
        "means that missing='mean' needs. Fit it again.");
  }
  return some(model.mean_low);
}

}  // namespace

Frame Projection::frame(const Model& model, Missing policy, Range features) const {
  const auto some = [&](const std::vector<double>& values) {
    return array_of(values).segment(features.begin, features.size);
  };
  const double unit = 1 / divisor;
  Frame f{Array::Constant(features.size, unit),
          unit * some(model.mean),
          some(model.scale).inverse().min(std::numeric_limits<double>::max()),
          {},
          {}};
  f.bias = -unit * some(model.mean_low) * f.gain;
  if (fills_gaps(policy)) f.fill = unit * fill_for(model, policy, features);
  if (std::isfinite(model.clip)) {
    f.low = unit * some(model.mean_low) - unit * model.clip * some(model.scale);
    f.high = unit * some(model.mean_low) + unit * model.clip * some(model.scale);
    f.bias -= unit * some(model.clipped_mean);
  }
  for (const Index feature : model.report.empty_features) {
    const Index j = feature - features.begin;
    if (j < 0 || j >= features.size) continue;
    // Only a frame with a fill ignores columns. This one leaves the other gaps as they are.
    if (f.fill.size() == 0)
      f.fill.setConstant(features.size, std::numeric_limits<double>::quiet_NaN());
    f.unit[j] = f.shift[j] = f.gain[j] = f.bias[j] = 0;
  }
  return f;
}

DenseProjection::DenseProjection(const Model& model, const Projection& projection)
    : policy(model.missing) {
  const Frame f = projection.frame(model, policy);
  frame64 = TypedFrame<double>(f);
  const auto means = array_of(model.mean);
  const auto spreads = array_of(model.feature_deviations);
  near_origin = projection.moderate && is_near_origin(means * f.gain, spreads * f.gain) &&
                (means.abs() <= furthest_column * spreads || spreads == 0).all();
  if (!projection.float_suffices) return;
  frame32 = TypedFrame<float>(f);
  components32.assign(model.components.begin(), model.components.end());
}

Projection::Projection(const Model& model, bool fresh)
    : divisor(model.n_components > 0 && model.deviations[0] > huge_deviation ? 0x1p64 : 2),
      plain(Array::Constant(model.n_components, divisor)) {
  if (model.n_components > 0) judge_components(model, fresh);
  if (model.n_features < least_deferred_features) dense(model);
}

void Projection::judge_components(const Model& model, bool fresh) {
  orthonormal = fresh || is_orthonormal(model);
  // Null components are left out of whitening, and out of the tests of what is safe.
  Array deviations = array_of(model.deviations);
  whitening = (divisor / deviations).min(std::numeric_limits<double>::max());
  if (model.ridge == 0) {
    whitening(model.null_components).setZero();
    deviations(model.null_components).setConstant(model.deviations[0]);
  }
  const auto in_range = [](const auto& sizes) {
    return (sizes > 1 / float_range && sizes < float_range).all();
  };
  moderate = in_range(array_of(model.scale)) && in_range(deviations);
  float_suffices = moderate && model.single &&
                   (array_of(model.mean).abs() < divisor * largest_float_shift).all();
  float_whitens =
      float_suffices && deviations.minCoeff() > least_float_whitened * deviations.maxCoeff();
}

const DenseProjection& Projection::dense(const Model& model) const {
  const DenseProjection* known = dense_.load();
  if (known != nullptr) return *known;
  auto made = std::make_unique<const DenseProjection>(model, *this);
  return dense_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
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

void prepare_to_fill(const OutputView& out) {
  const Index bytes = out.rows * out.cols * (out.single ? 4 : 8);
  const bool packed = (out.row_stride == 1 && out.col_stride == out.rows) ||
                      (out.col_stride == 1 && out.row_stride == out.cols);
  if (packed) prepare_to_fill(out.data, bytes);
}

void for_rows_of(const DataView& x, const OutputView& out, Index cols,
                 FunctionRef<void(const DataView&, Index, const OutputView&)> use) {
  const bool counted = x.blocks == nullptr || x.rows() != Blocks::unknown;
  check_output(out, counted ? x.rows() : out.rows, cols);
  if (x.blocks == nullptr) return use(x, 0, out);
  const Index rows = for_row_blocks(x, [&](const DataView& block, Index first) {
    if (first + block.rows() > out.rows)
      refuse("out has ", out.rows, " rows, but X has more. Pass an array with one row for each.");
    OutputView part = corner_of(out, first, 0);
    part.rows = block.rows();
    use(block, first, part);
  });
  check_output(out, rows, cols);
}

}  // namespace eigenpca::detail
