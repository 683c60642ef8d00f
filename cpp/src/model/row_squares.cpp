// Sparse and float32 data get a quick pass first. It leaves NaN for each row that it cannot do well
// enough, and the careful pass does those.
#include "model/row_squares.hpp"

#include "data/gaps.hpp"
#include "data/sparse_products.hpp"
#include "data/tiles.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"

namespace eigenpca::detail {
namespace {

constexpr double undone = std::numeric_limits<double>::quiet_NaN();
/// The least share of a row's squared length that a residual must have. Subtracted squares then
/// keep nine digits, and a residual that is formed in float keeps five.
constexpr double least_subtracted = 1e-6;
constexpr double least_in_float = 1e-4;

template <class T>
double weighted_squares(const T* values, const Array& factors) {
  return (Values<T>::Map(values, factors.size()).template cast<double>() * factors).square().sum();
}

template <class T>
const T* row_of(Mat<T> tile, Index i) {
  return tile.data + i * tile.stride;
}

Frame without_limits(Frame frame) {
  frame.low = frame.high = Array();
  return frame;
}

/// Puts the values that were clipped back into a tile. Gaps keep what they were filled with.
void unclip(const Source& source, Range rows, Affine<double> affine, Mat<double> z) {
  Matrix plain(z.cols, z.rows);
  source.read(rows, {0, z.cols}, affine, mat(plain).t());
  for (Index i = 0; i < z.rows; ++i) {
    auto row = Array::Map(&z(i, 0), z.cols);
    row = plain.col(i).array().isNaN().select(row, plain.col(i));
  }
}

void sum_carefully(const Model& model, const Source& source, Missing policy, const SquaresOf& terms,
                   Vector& sums) {
  const TypedFrame<double> plain(
      terms.unclipped ? without_limits(model.projection->frame(model, policy)) : Frame());
  const bool has_terms = terms.along.size() + terms.across.size() > 0;
  const auto is_wanted = [&](Index row) { return std::isnan(sums[row]); };
  for_model_rows(model, source, policy, is_wanted, [&](const ModelTile& tile) {
    if (terms.unclipped) unclip(source, tile.rows, plain.affine(), tile.z);
    if (terms.across.size() > 0) subtract_reconstruction(model, tile.z, tile.y);
    for (Index i = 0; i < tile.rows.size; ++i) {
      // A row that is dropped stays NaN, even if its sum has no terms.
      if (!has_terms && Array::Map(row_of(tile.z, i), tile.z.cols).hasNaN()) continue;
      sums[tile.rows.begin + i] = weighted_squares(row_of(tile.y, i), terms.along) +
                                  weighted_squares(row_of(tile.z, i), terms.across) -
                                  (terms.observed ? 2 * tile.likelihood_gain[i] : 0);
    }
  });
}

void sum_in_float(const Model& model, const Source& source, Missing policy, const SquaresOf& terms,
                  Vector& sums) {
  const Index d = model.n_features;
  const Index k = model.n_components;
  const TypedFrame<float> frame(model.projection->frame(model, policy));
  const Array rounding = Array::Constant(terms.across.size() > 0 ? k : 0,
                                         terms.across.size() > 0 ? terms.across.maxCoeff() : 0);
  for_parts(source.rows(), row_threads(model, source.rows()), [&](Index, Range part) {
    TileBuffer<float> inputs;
    TileBuffer<float> outputs;
    for_tiles(part, tile_height(d), [&](Range rows) {
      const Mat<float> z = inputs.shaped(rows.size, d, true);
      const Mat<float> y = outputs.shaped(rows.size, k, true);
      source.read(rows, {0, d}, frame.affine(), z);
      kernels().f32.multiply(y, z, components_of<float>(model).t(), Update::set,
                             source.bytes_of(rows.next(part)));
      if (terms.across.size() > 0) subtract_reconstruction(model, z, y);
      for (Index i = 0; i < rows.size; ++i) {
        const double residual = weighted_squares(row_of(z, i), terms.across);
        const double sum = weighted_squares(row_of(y, i), terms.along) + residual;
        if (std::isfinite(sum + y(i, 0)) &&
            residual >= least_in_float * weighted_squares(row_of(y, i), rounding))
          sums[rows.begin + i] = sum;
      }
    });
  });
}

/// With S = diag(across) and V the components, |S (u - V y)|^2 less |S u|^2, for each row's scores
/// y and its values u, which may be unclipped.
Vector reconstruction_terms(const Model& model, const SparseProducts& clipped,
                            const SparseProducts& values, const Array& weights) {
  const auto axes = Matrix::Map(model.components.data(), model.n_features, model.n_components);
  const Matrix weighed = weights.matrix().asDiagonal() * axes;
  const Matrix gram = product(mat(axes).t(), mat(weighed));
  const Matrix scores = clipped.times(axes, Arithmetic::float64);
  Vector sums = Vector::Zero(scores.rows());
  values.times(2 * weighed, Arithmetic::float64, [&](Range rows, Range cols, Mat<double> block) {
    kernels().f64.multiply(block, mat(scores).middle_rows(rows.begin, rows.size),
                           mat(gram).middle_cols(cols.begin, cols.size), Update::subtract, {});
    for (Index j = 0; j < cols.size; ++j) {
      for (Index i = 0; i < rows.size; ++i)
        sums[rows.begin + i] -= block(i, j) * scores(rows.begin + i, cols.begin + j);
    }
  });
  return sums;
}

void sum_sparse(const Model& model, const Source& source, Missing policy, const SquaresOf& terms,
                Vector& sums) {
  const bool fills = fills_gaps(policy);
  const Frame frame = model.projection->frame(model, fills ? policy : Missing::zero);
  const SparseProducts products(source, frame);
  const bool with_residual = terms.across.size() > 0;
  const bool uniform =
      !with_residual || (!terms.unclipped && (terms.across == terms.across[0]).all());
  Vector explained = Vector::Zero(sums.size());
  sums.setZero();
  if (model.n_components > 0 && (uniform || terms.along.size() > 0)) {
    const double across = with_residual ? terms.across[0] : 0;
    const auto axes = Matrix::Map(model.components.data(), model.n_features, model.n_components);
    products.times(axes, Arithmetic::float64, [&](Range rows, Range cols, Mat<double> block) {
      for (Index i = 0; i < rows.size; ++i) {
        const auto y = Array::Map(row_of(block, i), cols.size);
        if (terms.along.size() > 0)
          sums[rows.begin + i] += (y * terms.along.segment(cols.begin, cols.size)).square().sum();
        if (with_residual) explained[rows.begin + i] += (y * across).square().sum();
      }
    });
  }
  if (with_residual) {
    std::optional<SparseProducts> plain;
    const SparseProducts& values =
        terms.unclipped ? plain.emplace(source, without_limits(frame)) : products;
    const Array weights = terms.across.square();
    if (!uniform && model.n_components > 0)
      explained = -reconstruction_terms(model, products, values, weights);
    const Array total = values.row_squares(weights);
    const Array residual = total - explained.array();
    sums.array() += (residual >= least_subtracted * total).select(residual, undone);
  }
  sums = sums.array().isFinite().select(sums, undone);
  const std::vector<Index>& empty = model.report.empty_features;
  if (fills) return check_values(source, {0, source.rows()}, true, empty);
  const std::vector<std::uint8_t> complete = complete_rows(source, empty);
  for (Index i = 0; i < sums.size(); ++i) {
    if (complete[i] == 0) sums[i] = undone;
  }
}

}  // namespace

Vector row_squares(const Model& model, const Source& source, Missing policy,
                   const SquaresOf& terms) {
  if (terms.observed && policy == Missing::mean) policy = Missing::iterative;
  Vector sums = Vector::Constant(source.rows(), undone);
  if (source.sparse() != nullptr) {
    sum_sparse(model, source, policy, terms, sums);
  } else if (source.single() && !terms.unclipped && model.n_components > 0 &&
             model.projection->allows_float(terms.along.size() > 0)) {
    sum_in_float(model, source, policy, terms, sums);
  }
  if (sums.hasNaN()) sum_carefully(model, source, policy, terms, sums);
  return sums;
}

}  // namespace eigenpca::detail
