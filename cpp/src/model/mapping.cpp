#include "model/mapping.hpp"

#include <cstdlib>

#include "base/cost.hpp"
#include "base/per_thread.hpp"
#include "data/tiles.hpp"
#include "model/rows.hpp"

namespace eigenpca::detail {
namespace {

/// The rows of the thin kernel's blocks (4, 6 or 8) all divide this.
constexpr Index block_rows = 24;

/// Batches of up to this many rows repay no memory of their own.
constexpr Index small_batch = 4 * block_rows;

/// A tile this tall pays for a kernel's own copy of the weights; half as tall, if they are thin.
constexpr Index tall_tile = 20 * block_rows;

/// A batch with this many rows for each output column repays one copy of the weights.
constexpr Index rows_to_repack = 16;

/// Up to this many outputs of column-major data are computed down its columns.
constexpr Index few_outputs = 4;

/// The most input or output columns in a tile, which then stays in the second-level cache.
constexpr Index longest_side = 1024;

/// The values in each of the two tiles that a thread keeps between calls.
constexpr Index kept_cells = small_batch * 256;

/// Against a panel of the weights whose rows are two cache lines, the thin kernel reads the least
/// from the second-level cache.
template <class T>
constexpr Index panel_width = 2 * line_width<T>;

/// Eigen's product stops to copy each tile from main memory, which takes a fifth of the time for
/// 128 outputs. Panels overlap that reading with the arithmetic. Past this many outputs it hardly
/// shows.
constexpr Index widest_by_panels = 4 * thin_width;

Index round_up(Index count, Index step) { return (count + step - 1) / step * step; }

/// A tile has `height` rows, `depth` input columns and `width` output columns, of which one call of
/// the kernel makes `panel`.
struct Tiling {
  Index height, depth, width, panel;
  bool input_by_rows, output_by_rows;
  bool transposed = false;  // the kernel gets the product's transpose
};

struct Workspace {
  alignas(64) std::byte input[kept_cells * sizeof(double)];
  alignas(64) std::byte output[kept_cells * sizeof(double)];
};

template <class T>
class TiledProduct {
 public:
  TiledProduct(const Source& x, const Mapping<T>& mapping, const OutputView& out,
               FunctionRef<void(Range)> inspect)
      : x_(x), map_(mapping), out_(out), inspect_(inspect) {}

  int threads() const {
    constexpr Arithmetic arithmetic =
        std::is_same_v<T, float> ? Arithmetic::float32 : Arithmetic::float64;
    const double values = real(x_.rows()) * real(inputs());
    return threads_for(read_seconds(values + 2 * real(x_.rows()) * real(outputs())) +
                       flop_seconds(2 * values * real(outputs()), arithmetic));
  }

  void run(bool may_allocate) {
    if (!may_allocate || x_.rows() <= small_batch) return run_in_workspace();
    const bool writes_columns =
        outputs() > inputs() && std::abs(out_.row_stride) < std::abs(out_.col_stride);
    if (writes_columns) return run_in_own_tiles(column_tiling());
    if (x_.rows() < rows_to_repack * outputs()) return run_in_own_tiles(cached_tiling());
    const bool by_panels = std::min(inputs(), outputs()) > thin_width &&
                           outputs() <= widest_by_panels && inputs() <= 2 * longest_side &&
                           x_.prefers_row_major();
    repack(by_panels);
    run_in_own_tiles(by_panels ? panel_tiling() : cached_tiling());
  }

 private:
  Index inputs() const { return map_.weights.rows; }
  Index outputs() const { return map_.weights.cols; }
  bool output_by_rows() const { return out_.cols > few_outputs || x_.prefers_row_major(); }

  /// Every product is a thin one or has a single row, so the kernels allocate nothing either.
  Tiling workspace_tiling(Index rows) const {
    const Index most = rows == 1 ? kept_cells : kept_cells / small_batch;
    const bool by_rows = rows == 1 || x_.prefers_row_major();
    const Index depth = std::min(inputs(), by_rows ? most : thin_width);
    const Index width = std::min(outputs(), most);
    return {std::min(kept_cells / std::max(depth, width), tall_tile),
            depth,
            width,
            rows == 1 ? width : thin_width,
            by_rows,
            by_rows || output_by_rows()};
  }

  Tiling cached_tiling() const {
    const Index depth = std::min(inputs(), longest_side);
    const Index width = std::min(outputs(), longest_side);
    const bool reads_in_place = map_.weights.row_major && x_.prefers_row_major();
    const Index least = std::min(width, depth) > thin_width ? tall_tile
                        : reads_in_place                    ? block_rows
                                                            : tall_tile / 2;
    const Index height = std::max(cached_rows(depth + width) / block_rows * block_rows, least);
    return {height, depth, width, width, x_.prefers_row_major(), output_by_rows()};
  }

  /// This tile, the next and one panel share the second-level cache.
  Tiling panel_tiling() const {
    return {2 * block_rows, inputs(), outputs(), panel_width<T>, true, true};
  }

  /// A wide column-major result is written in long runs down a few columns at a time.
  Tiling column_tiling() const {
    const Index width =
        std::min(outputs(), inputs() > thin_width ? longest_side / 2 : 2 * block_rows);
    return {tall_tile, std::min(inputs(), longest_side), width, width, false, false, true};
  }

  /// Copies the weights into row-major panels, padded to whole registers. Near the origin the
  /// affine map goes into that copy too, and the data is multiplied where it lies.
  void repack(bool by_panels) {
    const Mat<T> given = map_.weights;
    const Index padded =
        output_by_rows() ? round_up(given.cols, line_width<T> / (by_panels ? 1 : 2)) : given.cols;
    const Index panel = by_panels ? panel_width<T> : padded;
    const Index panels = (padded + panel - 1) / panel;
    map_.weights = repacked_.shaped(panels * given.rows, panel, true);
    map_.weights.rows = given.rows;
    map_.weights.cols = padded;
    packed_panel_ = by_panels ? panel : 0;
    if (map_.near_origin && map_.affine.is_linear()) raw_ = x_.in_place<T>();
    const Folded folded = raw_ ? fold(map_.affine, given.rows)
                               : Folded{Vector::Ones(given.rows), Vector::Zero(given.rows)};
    offset_.setZero(given.cols);
    for_pieces({0, padded}, panel, [&](Range cols) {
      const Mat<T> copy = weights({0, given.rows}, cols);
      for (Index i = 0; i < given.rows; ++i) {
        for (Index j = cols.begin; j < cols.end(); ++j) {
          const double weight = j < given.cols ? given(i, j) : 0;
          copy(i, j - cols.begin) = static_cast<T>(folded.gain[i] * weight);
          if (j < given.cols) offset_[j] += folded.bias[i] * weight;
        }
      }
    });
    offset_ *= Array::Map(map_.factor, given.cols);
    if (map_.offset != nullptr) offset_ += Array::Map(map_.offset, given.cols);
    map_.offset = offset_.data();
  }

  /// Some of the weights, within one panel. Packed panels lie one below another.
  Mat<T> weights(Range rows, Range cols) const {
    if (packed_panel_ == 0) return map_.weights.block(rows.begin, cols.begin, rows.size, cols.size);
    return map_.weights.block(cols.begin / packed_panel_ * inputs() + rows.begin, 0, rows.size,
                              cols.size);
  }

  void run_in_workspace() const {
    for_parts(x_.rows(), threads(), [&](Index, Range part) {
      Workspace& workspace = per_thread<Workspace>();
      run_part(part, workspace_tiling(part.size), reinterpret_cast<T*>(workspace.input),
               reinterpret_cast<T*>(workspace.output));
    });
  }

  void run_in_own_tiles(const Tiling& tiling) const {
    for_parts(x_.rows(), threads(), [&](Index, Range part) {
      const Index height = std::min(tiling.height, part.size);
      Values<T> input(raw_ ? 0 : height * tiling.depth);
      Values<T> output(height * tiling.width);
      run_part(part, tiling, input.data(), output.data());
    });
  }

  void run_part(Range part, const Tiling& tiling, T* input, T* output) const {
    const auto tile = [](T* data, Index rows, Index cols, bool by_rows) {
      return Mat<T>{data, rows, cols, by_rows ? cols : rows, by_rows};
    };
    const bool whole_rows = tiling.depth == inputs();
    for_tiles(part, tiling.height, [&](Range rows) {
      bool finite = true;
      for_pieces({0, outputs()}, tiling.width, [&](Range cols) {
        const Mat<T> y = tile(output, rows.size, cols.size, tiling.output_by_rows);
        for_pieces({0, inputs()}, tiling.depth, [&](Range inner) {
          const Mat<T> z = raw_ ? raw_->block(rows.begin, inner.begin, rows.size, inner.size)
                                : tile(input, rows.size, inner.size, tiling.input_by_rows);
          if (!raw_ && (cols.begin == 0 || !whole_rows)) x_.read(rows, inner, map_.affine, z);
          multiply(y, z, inner, cols, tiling, whole_rows ? x_.bytes_of(rows.next(part)) : Bytes{});
        });
        if (cols.begin == 0) finite = starts_finite(y);
        store(y.middle_cols(0, std::min(cols.size, out_.cols - cols.begin)),
              map_.factor + cols.begin, map_.offset != nullptr ? map_.offset + cols.begin : nullptr,
              out_, rows.begin, cols.begin);
      });
      if (!finite) inspect_(rows);
    });
  }

  /// y (+)= z * weights(inner, cols). Each panel fetches its share of the `next` rows.
  void multiply(Mat<T> y, Mat<T> z, Range inner, Range cols, const Tiling& tiling,
                Bytes next) const {
    const auto kernel = tile_kernels<T>().multiply;
    const Update update = inner.begin > 0 ? Update::add : Update::set;
    if (tiling.transposed) return kernel(y.t(), weights(inner, cols).t(), z.t(), update, {});
    for_pieces(cols, tiling.panel, [&](Range some) {
      const Index first = some.begin - cols.begin;
      const Bytes share{next.data + next.size * first / cols.size,
                        next.size * some.size / cols.size};
      kernel(y.middle_cols(first, some.size), z, weights(inner, some), update, share);
    });
  }

  const Source& x_;
  Mapping<T> map_;
  OutputView out_;
  FunctionRef<void(Range)> inspect_;
  std::optional<Mat<T>> raw_;  // if set, it stands in for x and the affine map
  TileBuffer<T> repacked_;
  Index packed_panel_ = 0;
  Array offset_;
};

}  // namespace

template <class T>
void map_rows(const Source& x, const Mapping<T>& mapping, const OutputView& out, bool may_allocate,
              FunctionRef<void(Range)> inspect) {
  TiledProduct<T> product(x, mapping, out, inspect);
  const int parts = x.rows() > thin_width && x.rows() <= out.cols ? product.threads() : 1;
  if (parts == 1 || out.cols < parts * thin_width / 2) return product.run(may_allocate);
  // Threads that shared the rows would each read all the weights, which are the larger.
  for_parts(out.cols, parts, [&](Index, Range cols) {
    const Mapping<T> some{mapping.affine, mapping.weights.middle_cols(cols.begin, cols.size),
                          mapping.factor + cols.begin,
                          mapping.offset != nullptr ? mapping.offset + cols.begin : nullptr,
                          mapping.near_origin};
    OutputView part = corner_of(out, 0, cols.begin);
    part.cols = cols.size;
    TiledProduct<T>(x, some, part, inspect).run(may_allocate);
  });
}

template void map_rows(const Source&, const Mapping<float>&, const OutputView&, bool,
                       FunctionRef<void(Range)>);
template void map_rows(const Source&, const Mapping<double>&, const OutputView&, bool,
                       FunctionRef<void(Range)>);

}  // namespace eigenpca::detail
