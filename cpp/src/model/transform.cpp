// Model::transform and its inverse. Both are an affine map, a product and another affine map.
#include <array>

#include "base/errors.hpp"
#include "data/centered.hpp"
#include "data/gaps.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"
#include "model/rows.hpp"

namespace eigenpca {
namespace detail {
namespace {

template <class T>
struct Mapping {
  const Source& source;
  Affine<T> affine;
  Mat<T> weights;  // as many rows as the source has columns
  const double* factor;
  const double* offset;
  OutputView out;
  bool allow_nan;
  std::optional<Mat<T>> raw = {};  // if set, it stands in for the source and the affine map

  /// Maps `part` in tiles of `height` rows, `depth` input columns and `width` output columns.
  void run(Range part, Index height, Index depth, Index width, T* input, T* output) const {
    const bool by_rows = source.prefers_row_major();
    const bool out_by_rows = out.cols > 4 || by_rows;
    for_tiles(part, height, [&](Range rows) {
      for_pieces({0, weights.cols}, width, [&](Range cols) {
        const Mat<T> y{output, rows.size, cols.size, out_by_rows ? cols.size : rows.size,
                       out_by_rows};
        for_pieces({0, weights.rows}, depth, [&](Range inner) {
          Mat<T> z{input, rows.size, inner.size, by_rows ? inner.size : rows.size, by_rows};
          if (raw) {
            z = raw->block(rows.begin, inner.begin, rows.size, inner.size);
          } else if (cols.begin == 0 || inner.size < weights.rows) {
            source.read(rows, inner, affine, z);
          }
          tile_kernels<T>().multiply(
              y, z, weights.block(inner.begin, cols.begin, inner.size, cols.size),
              inner.begin > 0 ? Update::add : Update::set,
              inner.size == weights.rows ? source.bytes_of(rows.next(part)) : Bytes{});
        });
        if (cols.begin == 0 && !starts_finite(y)) check_values(source, rows, allow_nan);
        store(y.middle_cols(0, std::min(cols.size, out.cols - cols.begin)), factor + cols.begin,
              offset != nullptr ? offset + cols.begin : nullptr, out, rows.begin, cols.begin);
      });
    });
  }

  int threads() const {
    const double values = real(source.rows()) * real(weights.rows);
    return threads_for(read_seconds(values + 2 * real(source.rows()) * real(weights.cols)) +
                       flop_seconds(2 * values * real(weights.cols), std::is_same_v<T, float>));
  }

  /// Operands this small also keep the kernels' own copies on the stack.
  void run_on_stack() const {
    for_parts(source.rows(), threads(), [&](Index, Range part) {
      constexpr Index cells = Index{96} * 128;
      alignas(64) std::array<T, cells> input;
      alignas(64) std::array<T, cells> output;
      const Index depth = std::min<Index>(weights.rows, part.size == 1 ? cells : 128);
      const Index width = std::min<Index>(weights.cols, part.size == 1 ? cells : 96);
      run(part, std::min<Index>(cells / std::max(depth, width), 480), depth, width, input.data(),
          output.data());
    });
  }

  void run_on_heap(bool repacked) const {
    const Index depth = std::min<Index>(weights.rows, 1024);
    const Index width = std::min<Index>(weights.cols, 1024);
    // A tall tile pays for the kernel's own copy of the weights, where it makes one.
    const bool large = std::min(width, depth) > thin_width;
    const bool copies = !(repacked || weights.row_major);
    const Index least = large ? 480 : copies || !source.prefers_row_major() ? 240 : 24;
    const Index height = std::max(cached_rows(depth + width) / 24 * 24, least);
    for_parts(source.rows(), threads(), [&](Index, Range part) {
      Values<T> input(raw ? 0 : std::min(height, part.size) * depth);
      Values<T> output(std::min(height, part.size) * width);
      run(part, height, depth, width, input.data(), output.data());
    });
  }

  /// A tall batch repays a copy of the weights in the layout that the kernels read fastest. If
  /// `near_origin`, the affine map can go into that copy, and the data is multiplied where it lies.
  void run_repacked(bool near_origin) const {
    constexpr Index lanes = 32 / sizeof(T);
    const Index padded = weights.cols <= 4 && !source.prefers_row_major()
                             ? weights.cols
                             : (weights.cols + lanes - 1) / lanes * lanes;
    TileBuffer<T> buffer;
    Mapping fast = *this;
    fast.weights = buffer.shaped(weights.rows, padded, true);
    if (near_origin && affine.fill == nullptr) fast.raw = source.in_place<T>();
    Array offsets = Array::Zero(weights.cols);
    for (Index i = 0; i < weights.rows; ++i) {
      const double gain = fast.raw ? double{affine.unit[i]} * affine.gain[i] : 1;
      const double bias = affine.bias[i] - double{affine.shift[i]} * affine.gain[i];
      for (Index j = 0; j < padded; ++j)
        fast.weights(i, j) = j < weights.cols ? static_cast<T>(gain * weights(i, j)) : 0;
      for (Index j = 0; fast.raw && j < weights.cols; ++j)
        offsets[j] += bias * weights(i, j) * factor[j];
    }
    if (fast.raw && offset != nullptr) offsets += Array::Map(offset, weights.cols);
    if (fast.raw) fast.offset = offsets.data();
    fast.run_on_heap(true);
  }

  void run(bool may_allocate, bool near_origin) const {
    const Index rows = source.rows();
    const bool on_heap = may_allocate && rows > 96;
    const auto run_as_stored = [on_heap](const Mapping& mapping) {
      on_heap ? mapping.run_on_heap(false) : mapping.run_on_stack();
    };
    const int parts = rows > thin_width && rows <= weights.cols ? threads() : 1;
    if (parts > 1 && weights.cols >= Index{32} * parts) {
      // Threads that shared the rows would each read all the weights, which are the larger.
      return for_parts(weights.cols, parts, [&](Index, Range cols) {
        Mapping some = *this;
        some.weights = weights.middle_cols(cols.begin, cols.size);
        some.factor += cols.begin;
        if (offset != nullptr) some.offset += cols.begin;
        some.out = corner_of(out, 0, cols.begin);
        some.out.cols = cols.size;
        run_as_stored(some);
      });
    }
    if (on_heap && rows >= 16 * weights.cols) return run_repacked(near_origin);
    run_as_stored(*this);
  }
};

void transform_sparse(const Model& model, const Source& source, const double* factor,
                      const OutputView& out) {
  check_values(source, {0, source.rows()}, model.missing != Missing::error);
  const Frame frame = model.projection->frame(model);
  const SparseProducts products(source, frame);
  const auto components =
      Matrix::Map(model.components.data(), model.n_features, model.n_components);
  for_pieces({0, model.n_components}, 16, [&](Range cols) {
    const Matrix scores =
        products.times(components.middleCols(cols.begin, cols.size), Arithmetic::float64);
    for_pieces({0, source.rows()}, 256, [&](Range rows) {
      store(mat(scores).middle_rows(rows.begin, rows.size), factor + cols.begin, nullptr, out,
            rows.begin, cols.begin);
    });
  });
}

}  // namespace
}  // namespace detail

using namespace detail;

void Model::transform(const DataView& x, OutputView scores, const Options& options,
                      bool may_allocate) const {
  const Call call(options);
  begin_stage("transforming");
  const Source source(x);
  check_width(source.cols(), n_features);
  check_output(scores, source.rows(), n_components);
  const double* factor = (options.whiten ? projection->whitening : projection->plain).data();
  const bool allow_nan = missing != Missing::error;
  if (missing == Missing::iterative || n_components == 0) {
    for_model_rows(*this, source, missing, [&](const ModelTile& tile) {
      store(tile.y, factor, nullptr, scores, tile.rows.begin, 0);
    });
  } else if (source.sparse() != nullptr) {
    transform_sparse(*this, source, factor, scores);
  } else if (source.single() && scores.single && projection->allows_float(options.whiten)) {
    Mapping<float>{source,
                   projection->frame32.affine(),
                   components_of<float>(*this).t(),
                   factor,
                   nullptr,
                   scores,
                   allow_nan}
        .run(may_allocate, projection->near_origin);
  } else {
    Mapping<double>{source,
                    projection->frame64.affine(),
                    components_of<double>(*this).t(),
                    factor,
                    nullptr,
                    scores,
                    allow_nan}
        .run(may_allocate, projection->near_origin);
  }
}

void Model::inverse_transform(const DataView& scores, OutputView x, const Options& options) const {
  const Call call(options);
  if (scores.cols() != n_components) {
    refuse("The scores have ", scores.cols(), " columns, but the model has ", n_components,
           " components. Pass what transform returned.");
  }
  check_output(x, scores.rows(), n_features);
  if (n_components == 0) {
    const Vector zeros = Vector::Zero(n_features);
    for (Index i = 0; i < x.rows; ++i) store(mat(zeros).t(), scale.data(), mean.data(), x, i, 0);
    return;
  }
  const Source source(scores);
  Frame frame = Frame::identity(n_components);
  if (options.whiten) frame.gain = array_of(deviations);
  with_precision(source.single() && x.single && projection->allows_float(false), [&](auto zero) {
    using T = decltype(zero);
    const TypedFrame<T> typed(frame);
    Mapping<T>{source, typed.affine(),          components_of<T>(*this), scale.data(), mean.data(),
               x,      missing == Missing::drop}
        .run(true, projection->near_origin);
  });
}

}  // namespace eigenpca
