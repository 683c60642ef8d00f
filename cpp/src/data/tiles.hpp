// Cache-sized pieces of a Source, centred, scaled and weighted.
#pragma once

#include <cmath>

#include "data/column_sums.hpp"
#include "data/frame.hpp"
#include "data/source.hpp"
#include "kernels/dispatch.hpp"

namespace eigenpca::detail {

/// With Z the centred data, solvers work on a matrix A that is Z (`features`: A'A is the
/// covariance) or Z' (`samples`: A'A is the Gram matrix).
enum class Side : std::uint8_t { features, samples };

inline Side other(Side side) { return side == Side::features ? Side::samples : Side::features; }

/// The matrix A, to be read in tiles.
struct Operand {
  const Source& source;
  const Frame& frame;
  Side side;

  bool features() const { return side == Side::features; }
  Index length() const { return features() ? source.rows() : source.cols(); }
  Index size() const { return features() ? source.cols() : source.rows(); }
  bool row_major() const { return source.prefers_row_major() == features(); }
};

/// Calls use(float{}) or use(double{}).
template <class Use>
auto with_precision(bool single, const Use& use) {
  return single ? use(float{}) : use(double{});
}

/// Reusable memory for one tile.
template <class T>
class TileBuffer {
 public:
  Mat<T> shaped(Index rows, Index cols, bool row_major) {
    // Lines start on a cache line, and never a large power of two apart, where they would collide.
    constexpr Index line = 64 / sizeof(T);
    Index stride = ((row_major ? cols : rows) + line - 1) / line * line;
    if (stride % (8 * line) == 0) stride += line;
    const Index size = stride * (row_major ? rows : cols);
    if (storage_.size() < size) storage_.resize(size);
    return {storage_.data(), rows, cols, stride, row_major};
  }

 private:
  Values<T> storage_;
};

/// Reads tiles with each row multiplied by the square root of its weight. One for each thread.
template <class T>
class TileReader {
 public:
  /// `row_gain`, if given, is a further factor for each row.
  TileReader(const Source& source, const TypedFrame<T>& frame, const double* row_gain = nullptr)
      : source_(source), affine_(frame.affine()), row_gain_(row_gain) {}

  void read(Range rows, Range cols, Mat<T> tile) {
    source_.read(rows, cols, affine_, tile);
    if (!weighted()) return;
    if (roots_.size() != rows.size || rooted_ != rows.begin) {
      roots_.resize(rows.size);
      rooted_ = rows.begin;
      for (Index i = rows.begin; i < rows.end(); ++i) {
        roots_[i - rows.begin] = static_cast<T>(std::sqrt(source_.weight(i)) *
                                                (row_gain_ != nullptr ? row_gain_[i] : 1));
      }
    }
    tile_kernels<T>().scale_rows(tile, roots_.data());
  }

  /// The same, adding its columns to `totals`.
  void read(Range rows, Range cols, Mat<T> tile, Totals totals) {
    const TileKernels<T>& k = tile_kernels<T>();
    const auto in_one_sweep = [&](auto raw, auto kernel) {
      // The sweep runs down strips, which the CPU cannot fetch ahead if the rows are long.
      const bool suits =
          raw && (!tile.row_major || (raw->row_major && raw->cols <= thin_cross_width));
      if (suits)
        kernel(raw->block(rows.begin, cols.begin, rows.size, cols.size), affine_.from(cols.begin),
               tile, totals);
      return suits;
    };
    if (!weighted() && affine_.is_linear() && totals.gaps == nullptr &&
        (in_one_sweep(source_.in_place<T>(), k.load_and_summarize) ||
         in_one_sweep(source_.in_place<float>(), k.load_floats_and_summarize))) {
      return;
    }
    read(rows, cols, tile);
    k.summarize(tile, weighted() ? roots_.data() : nullptr, totals);
  }

  /// Some rows and columns of A. The columns are added to `sums`, if that is given.
  void read(Side side, Range lines, Range cols, Mat<T> tile, ColumnSums* sums) {
    if (side == Side::samples) {
      read(cols, lines, tile.t());
      if (sums != nullptr)
        tile_kernels<T>().summarize(tile, nullptr, sums->from(cols.begin, false));
    } else if (sums != nullptr) {
      read(lines, cols, tile, sums->from(cols.begin, false));
    } else {
      read(lines, cols, tile);
    }
  }

  /// The tile is valid until the next read.
  Mat<T> read(Range rows, Range cols) {
    const Mat<T> tile = buffer_.shaped(rows.size, cols.size, source_.prefers_row_major());
    read(rows, cols, tile);
    return tile;
  }

  /// Whole rows of A.
  Mat<T> read(Side side, Range lines) {
    return side == Side::features ? read(lines, {0, source_.cols()})
                                  : read({0, source_.rows()}, lines).t();
  }

 private:
  bool weighted() const { return source_.weighted() || row_gain_ != nullptr; }

  const Source& source_;
  Affine<T> affine_;
  const double* row_gain_;
  TileBuffer<T> buffer_;
  Values<T> roots_;
  Index rooted_ = 0;
};

/// How many rows of `cols` values make a tile that stays in the second-level cache.
inline Index cached_rows(Index cols) { return std::clamp<Index>(16384 / cols, 1, 1024); }

/// Calls use(some rows, their values as they are), in order, on this thread.
template <class Use>
void for_raw_tiles(const Source& source, Range rows, const Use& use) {
  const TypedFrame<double> frame(Frame::identity(source.cols()));
  TileBuffer<double> buffer;
  for_tiles(rows, cached_rows(source.cols()), [&](Range piece) {
    const Mat<double> tile = buffer.shaped(piece.size, source.cols(), source.prefers_row_major());
    source.read(piece, {0, source.cols()}, frame.affine(), tile);
    use(piece, tile);
  });
}

}  // namespace eigenpca::detail
