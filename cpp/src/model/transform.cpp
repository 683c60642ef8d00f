// Model::transform and its inverse. Both are an affine map, a product and another affine map.
#include "base/errors.hpp"
#include "data/gaps.hpp"
#include "data/sparse_products.hpp"
#include "eigenpca/blocks.hpp"
#include "kernels/algebra.hpp"
#include "model/mapping.hpp"
#include "model/projection.hpp"
#include "model/rows.hpp"

namespace eigenpca {
namespace detail {
namespace {

/// The share of the scores that comes from consecutive features, which are all unless X is cut by
/// columns. It refuses the values that the policy does not allow.
class Scorer {
 public:
  Scorer(const Model& model, const Options& options, const Source& x, Index first_feature)
      : model_(model),
        projection_(*model.projection),
        options_(options),
        x_(x),
        features_{first_feature, x.cols()},
        factor_((options.whiten ? projection_.whitening : projection_.plain).data()) {}

  void write(const OutputView& out, bool may_allocate) const {
    const bool single = x_.single() && out.single && projection_.allows_float(options_.whiten);
    if (model_.n_components == 0) {
      check({0, x_.rows()});
    } else if (options_.missing == Missing::iterative) {
      for_model_rows(model_, x_, options_.missing, [&](const ModelTile& tile) {
        store(tile.y, factor_, nullptr, out, tile.rows.begin, 0);
      });
    } else if (x_.sparse() != nullptr) {
      write_sparse(out, single ? Arithmetic::float32 : Arithmetic::float64);
    } else {
      single ? write_dense<float>(out, may_allocate) : write_dense<double>(out, may_allocate);
    }
  }

 private:
  void check(Range rows) const {
    std::vector<Index> empty;
    for (const Index j : model_.report.empty_features) {
      if (j >= features_.begin && j < features_.end()) empty.push_back(j - features_.begin);
    }
    check_values(x_, rows, options_.missing != Missing::error, empty);
  }

  template <class T>
  void write_dense(const OutputView& out, bool may_allocate) const {
    const DenseProjection& dense = projection_.dense(model_);
    const bool prepared = fills_alike(options_.missing, dense.policy);
    const TypedFrame<T> other =
        prepared ? TypedFrame<T>() : TypedFrame<T>(projection_.frame(model_, options_.missing));
    const Affine<T> affine = (prepared ? dense.frame<T>() : other).affine();
    const Mapping<T> mapping{
        affine.from(features_.begin),
        components_of<T>(model_).t().middle_rows(features_.begin, features_.size), factor_, nullptr,
        dense.near_origin};
    map_rows(x_, mapping, out, may_allocate, [&](Range rows) { check(rows); });
  }

  void write_sparse(const OutputView& out, Arithmetic arithmetic) const {
    const auto axes = Matrix::Map(model_.components.data(), model_.n_features, model_.n_components);
    std::atomic<bool> finite{true};
    const Frame frame = projection_.frame(model_, options_.missing, features_);
    const SparseProducts products = sparse_products(model_, x_, frame, features_);
    products.times(axes.middleRows(features_.begin, features_.size), arithmetic,
                   [&](Range rows, Range cols, Mat<double> y) {
                     if (cols.begin == 0 && !starts_finite(y)) finite = false;
                     store(y, factor_ + cols.begin, nullptr, out, rows.begin, cols.begin);
                   });
    if (!finite) check({0, x_.rows()});
  }

  const Model& model_;
  const Projection& projection_;
  const Options& options_;
  const Source& x_;
  Range features_;
  const double* factor_;
};

void sum_over_column_blocks(const Model& model, const DataView& x, const OutputView& out,
                            const Options& options) {
  check_output(out, x.rows(), model.n_components);
  Matrix sum = Matrix::Zero(out.cols, out.rows);  // one sample a column
  Matrix share(out.cols, out.rows);
  for_column_blocks(x, [&](const DataView& block, Index first) {
    Source source(block, {}, options.missing_values);
    source.set_origin(0, first);
    Scorer(model, options, source, first)
        .write({share.data(), false, out.rows, out.cols, out.cols, 1}, true);
    sum += share;
  });
  const Array ones = Array::Ones(out.cols);
  store(mat(sum).t(), ones.data(), nullptr, out, 0, 0);
}

/// What inverse_transform adds last: the row whose scores are zero.
Array centre_of(const Model& model) {
  Array centre = array_of(model.mean);
  if (std::isfinite(model.clip)) centre += array_of(model.clipped_mean) * array_of(model.scale);
  centre(model.report.empty_features).setConstant(std::numeric_limits<double>::quiet_NaN());
  return centre;
}

template <class T>
void reconstruct(const Model& model, const Source& scores, const Array& centre,
                 const OutputView& out, const Options& options) {
  Frame frame = Frame::identity(model.n_components);
  if (options.whiten) frame.gain = array_of(model.deviations);
  const TypedFrame<T> typed(frame);
  const Mapping<T> mapping{typed.affine(), components_of<T>(model), model.scale.data(),
                           centre.data(), true};
  map_rows(scores, mapping, out, true,
           [&](Range rows) { check_values(scores, rows, options.missing == Missing::drop); });
}

}  // namespace
}  // namespace detail

using namespace detail;

void Model::transform(const DataView& x, OutputView scores, const Options& options,
                      bool may_allocate) const {
  const Call call(options);
  begin_stage("transforming");
  // An empty X has its own message.
  if (x.blocks != nullptr || (x.rows() > 0 && x.cols() > 0)) check_width(x.cols(), n_features);
  if (may_allocate) prepare_to_fill(scores);
  if (x.blocks != nullptr && !x.blocks->by_rows.read && options.missing != Missing::iterative)
    return sum_over_column_blocks(*this, x, scores, options);
  for_rows_of(x, scores, n_components,
              [&](const DataView& block, Index first, const OutputView& out) {
                Scorer(*this, options, Source(block, {}, options.missing_values, first), 0)
                    .write(out, may_allocate);
              });
}

void Model::inverse_transform(const DataView& scores, OutputView x, const Options& options) const {
  const Call call(options);
  if (scores.cols() != n_components) {
    refuse("The scores have ", scores.cols(), " columns, but the model has ", n_components,
           " components. Pass what transform returned.");
  }
  prepare_to_fill(x);
  const Array centre = centre_of(*this);
  for_rows_of(
      scores, x, n_features, [&](const DataView& block, Index first, const OutputView& out) {
        if (n_components == 0) {
          const Vector zeros = Vector::Zero(n_features);
          for (Index i = 0; i < out.rows; ++i)
            store(mat(zeros).t(), scale.data(), centre.data(), out, i, 0);
          return;
        }
        const Source source(block, {}, std::numeric_limits<double>::quiet_NaN(), first);
        const bool single = source.single() && out.single && projection->allows_float(false);
        (single ? reconstruct<float> : reconstruct<double>)(*this, source, centre, out, options);
      });
}

}  // namespace eigenpca
