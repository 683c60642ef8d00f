// Sparse and float32 data get a quick pass first. It leaves NaN for each row that it cannot do well
// enough, and the careful pass does those.
#include "model/row_squares.hpp"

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
/// Below this, the terms of a sum in float may have underflowed.
constexpr double least_float_sum = 1e-25;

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

/// The same sum, in float. It is taken in pieces, so that rounding does not grow with its length.
double float_squares(const float* values, const Values<float>& factors) {
  double sum = 0;
  for_pieces({0, factors.size()}, 512, [&](Range piece) {
    const auto some = Values<float>::Map(values + piece.begin, piece.size);
    sum += (some * factors.segment(piece.begin, piece.size)).square().sum();
  });
  return sum;
}

void sum_in_float(const Model& model, const Source& source, Missing policy, const SquaresOf& terms,
                  Vector& sums) {
  const Index d = model.n_features;
  const Index k = model.n_components;
  const TypedFrame<float> frame(model.projection->frame(model, policy));
  const bool with_residual = terms.across.size() > 0;
  const double widest = with_residual ? terms.across.maxCoeff() : 0;
  // In this unit, a usual row's squares are far from the ends of float's range.
  const double unit = unit_for(widest * model.deviations[0], 0x1p400);
  const Values<float> across = (terms.across * unit).cast<float>();
  const Array rounding = Array::Constant(k, widest);
  for_parts(source.rows(), row_threads(model, source.rows()), [&](Index, Range part) {
    TileBuffer<float> inputs;
    TileBuffer<float> outputs;
    for_tiles(part, tile_height(d), [&](Range rows) {
      const Mat<float> z = inputs.shaped(rows.size, d, true);
      const Mat<float> y = outputs.shaped(rows.size, k, true);
      source.read(rows, {0, d}, frame.affine(), z);
      kernels().f32.multiply(y, z, components_of<float>(model).t(), Update::set,
                             source.bytes_of(rows.next(part)));
      if (with_residual) subtract_reconstruction(model, z, y);
      for (Index i = 0; i < rows.size; ++i) {
        const double squares = float_squares(row_of(z, i), across);
        const double residual = squares / (unit * unit);
        const double sum = weighted_squares(row_of(y, i), terms.along) + residual;
        const bool resolved =
            !with_residual ||
            (squares > least_float_sum &&
             residual >= least_in_float * weighted_squares(row_of(y, i), rounding));
        if (resolved && std::isfinite(sum + y(i, 0))) sums[rows.begin + i] = sum;
      }
    });
  });
}

/// With S = diag(across) and V the components, |S u|^2 less |S (u - V y)|^2, for each row's scores
/// y and its values u, which may be unclipped.
Vector explained_squares(const Model& model, const SparseProducts& clipped,
                         const SparseProducts& values, const Array& weights, Index rows) {
  const auto axes = Matrix::Map(model.components.data(), model.n_features, model.n_components);
  const Matrix weighed = weights.matrix().asDiagonal() * axes;
  const Matrix gram = product(mat(axes).t(), mat(weighed));
  Matrix scores(model.n_components, rows);  // one row a column
  clipped.times(axes, Arithmetic::float64, [&](Range some, Range cols, Mat<double> block) {
    for (Index i = 0; i < some.size; ++i)
      std::copy_n(row_of(block, i), cols.size, &scores(cols.begin, some.begin + i));
  });
  Vector sums = Vector::Zero(rows);
  values.times(2 * weighed, Arithmetic::float64, [&](Range some, Range cols, Mat<double> block) {
    kernels().f64.multiply(block, mat(scores).t().middle_rows(some.begin, some.size),
                           mat(gram).t().middle_cols(cols.begin, cols.size), Update::subtract, {});
    for (Index i = 0; i < some.size; ++i) {
      const auto y = scores.col(some.begin + i).segment(cols.begin, cols.size);
      sums[some.begin + i] += Vector::Map(row_of(block, i), cols.size).dot(y);
    }
  });
  return sums;
}

/// Sets `sums` to |y * along|^2 for each row's scores y, and returns |y|^2.
Vector score_squares(const Model& model, const SparseProducts& products, const Array& along,
                     Vector& sums) {
  Vector lengths = sums.setZero();
  const auto axes = Matrix::Map(model.components.data(), model.n_features, model.n_components);
  products.times(axes, Arithmetic::float64, [&](Range rows, Range cols, Mat<double> block) {
    for (Index i = 0; i < rows.size; ++i) {
      const auto y = Array::Map(row_of(block, i), cols.size);
      lengths[rows.begin + i] += y.square().sum();
      if (along.size() > 0)
        sums[rows.begin + i] += (y * along.segment(cols.begin, cols.size)).square().sum();
    }
  });
  return lengths;
}

/// A gap that the frame does not fill, or an infinity, spoils its row's sum.
void sum_sparse(const Model& model, const Source& source, Missing policy, const SquaresOf& terms,
                Vector& sums) {
  const Range features{0, model.n_features};
  const Frame frame = model.projection->frame(model, policy);
  const SparseProducts products = sparse_products(model, source, frame, features);
  const Array weights = terms.across.square();
  const auto add_residual = [&](const SparseProducts& values, const Vector& explained) {
    const Array total = values.row_squares(weights);
    const Array residual = total - explained.array();
    sums.array() += (residual >= least_subtracted * total).select(residual, undone);
  };
  if (weights.size() == 0) {
    const Vector lengths = score_squares(model, products, terms.along, sums);
    sums += 0 * lengths;
  } else if (terms.unclipped) {
    const SparseProducts values = sparse_products(model, source, without_limits(frame), features);
    sums.setZero();
    add_residual(values, explained_squares(model, products, values, weights, sums.size()));
  } else if ((weights == weights[0]).all()) {
    add_residual(products, weights[0] * score_squares(model, products, terms.along, sums));
  } else {
    sums.setZero();
    add_residual(products, explained_squares(model, products, products, weights, sums.size()));
  }
  sums = sums.array().isFinite().select(sums, undone);
}

}  // namespace

Vector row_squares(const Model& model, const Source& source, Missing policy,
                   const SquaresOf& terms) {
  if (terms.observed && policy == Missing::mean) policy = Missing::iterative;
  Vector sums = Vector::Constant(source.rows(), undone);
  if (source.sparse() != nullptr && (model.n_components > 0 || terms.across.size() > 0)) {
    sum_sparse(model, source, policy, terms, sums);
  } else if (source.single() && !terms.unclipped && model.n_components > 0 &&
             model.projection->allows_float(terms.along.size() > 0)) {
    sum_in_float(model, source, policy, terms, sums);
  }
  if (sums.hasNaN()) sum_carefully(model, source, policy, terms, sums);
  return sums;
}

}  // namespace eigenpca::detail
