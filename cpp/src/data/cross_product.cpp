#include "data/cross_product.hpp"

#include "base/cost.hpp"
#include "base/memory.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {
namespace {

template <class T>
struct Pass {
  const Source& source;
  TypedFrame<T> frame;
  const double* row_gain;
  Side side;
  Index size;
  Index depth;        // rows of A in a tile
  Index flush_every;  // tiles summed in float before they move to double

  /// Strip `s` of the triangle's columns, cut so that the strips have equal areas.
  Range strip(Index strips, Index s) const {
    const auto edge = [&](Index k) {
      const double place = real(size) * (1 - std::sqrt(1 - real(k) / real(strips)));
      return k == strips ? size : std::min(size, std::lround(place / 24) * 24);
    };
    return {edge(s), edge(s + 1) - edge(s)};
  }

  /// Adds `lines` of A to `result`. The threads read each tile together and then share it.
  void run(Range lines, int threads, Matrix& result, ColumnSums* sums) const {
    constexpr bool single = std::is_same_v<T, float>;
    const TileKernels<T>& k = tile_kernels<T>();
    Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> running;
    Mat<T> target{};
    if constexpr (single) {
      target = mat(running.setZero(size, size));
    } else {
      target = mat(result);
    }
    const double tile_seconds = flop_seconds(real(size) * real(size) * real(depth), single);
    const Index strips = threads * (1 + static_cast<Index>(tile_seconds / threads / 0.1));
    std::vector<TileReader<T>> readers(threads, TileReader<T>(source, frame, row_gain));
    TileBuffer<T> buffer;
    const bool row_major = source.prefers_row_major() == (side == Side::features);
    Index tiles = 0;
    for_tiles(lines, depth, [&](Range piece) {
      const Mat<T> tile = buffer.shaped(piece.size, size, row_major);
      for_parts(size, threads, [&](Index part, Range cols) {
        const Mat<T> share = tile.middle_cols(cols.begin, cols.size);
        if (side == Side::samples) return readers[part].read(cols, piece, share.t());
        if (sums == nullptr) return readers[part].read(piece, cols, share);
        readers[part].read(piece, cols, share, sums->from(cols.begin, false));
      });
      const Bytes ahead =
          side == Side::features && strips == 1 ? source.bytes_of(piece.next(lines)) : Bytes{};
      const bool flush = single && (++tiles % flush_every == 0 || piece.end() == lines.end());
      parallel_for(strips, threads, [&](Index s) {
        const Range cols = strip(strips, s);
        if (cols.size == 0) return;
        if (strips > threads) checkpoint();
        const Index below = size - cols.end();
        const Mat<T> own = tile.middle_cols(cols.begin, cols.size);
        k.cross(target.block(cols.begin, cols.begin, cols.size, cols.size), own, ahead);
        if (below > 0) {
          k.multiply(target.block(cols.end(), cols.begin, below, cols.size),
                     tile.middle_cols(cols.end(), below).t(), own, Update::add, {});
        }
        if (!flush) return;
        for_pieces(cols, 32, [&](Range some) {
          const Index j = some.begin;
          k.flush(target.block(j, j, size - j, some.size),
                  mat(result).block(j, j, size - j, some.size));
        });
      });
    });
  }
};

/// The rows in a tile. Dot products want long columns, since each ends in a sum across a register.
Index tile_depth(Index size, bool row_major) {
  if (size <= narrow_width) return 96 / size * 64;
  return size > thin_cross_width ? 256 : row_major ? 128 : 512;
}

template <class T>
Matrix accumulate(const Pass<T>& pass, Index length, ColumnSums* sums) {
  const Index size = pass.size;
  const bool single = std::is_same_v<T, float>;
  const double values = real(length) * real(size);
  const int threads =
      threads_for(flop_seconds(values * real(size), single) + read_seconds(values, single));
  // A triangle for each thread needs no waiting, but large ones leave the cache and fill memory.
  const bool shared = real(size) * real(size) * threads > 2.2e6 || length < Index{32} * threads;
  const int parts = shared ? 1 : threads;
  std::vector<Matrix> results(parts);
  std::vector<ColumnSums> other_sums(sums != nullptr ? parts - 1 : 0,
                                     ColumnSums(sums != nullptr && parts > 1 ? size : 0));
  for_parts(length, parts, [&](Index part, Range lines) {
    results[part].setZero(size, size);
    pass.run(lines, shared ? static_cast<int>(std::min<Index>(threads, size)) : 1, results[part],
             part == 0 || sums == nullptr ? sums : &other_sums[part - 1]);
  });
  for (int part = 1; part < parts; ++part)
    results[0].triangularView<Eigen::Lower>() += results[part];
  for (const ColumnSums& part : other_sums) sums->merge(part);
  return std::move(results[0]);
}

}  // namespace

Matrix cross_product(const Source& source, const Frame& frame, Side side, Precision precision,
                     ColumnSums* sums) {
  const bool features = side == Side::features;
  const Index size = features ? source.cols() : source.rows();
  const Index length = features ? source.rows() : source.cols();
  require_square(size);
  const Index depth = tile_depth(size, source.prefers_row_major() == features);
  if (precision == Precision::full) {
    return accumulate(
        Pass<double>{source, TypedFrame<double>(frame), nullptr, side, size, depth, 1}, length,
        sums);
  }
  if (precision == Precision::bytes) {
    return accumulate(Pass<float>{source, TypedFrame<float>(frame), nullptr, side, size, 256, 1},
                      length, sums);
  }
  // Equal columns would round alike, and their errors would add up along one direction. A different
  // factor on each, taken out again in double, makes the errors independent.
  Random random;
  const Array dither =
      1.5 + 0.5 * random_matrix(size, 1, random).array().cast<float>().cast<double>();
  Frame dithered = frame;
  if (features) {
    dithered.gain *= dither;
    dithered.bias *= dither;
  }
  Matrix result =
      accumulate(Pass<float>{source, TypedFrame<float>(dithered),
                             features ? nullptr : dither.data(), side, size, depth, 4096 / depth},
                 length, sums);
  const Array inverse = dither.inverse();
  for (Index j = 0; j < size; ++j)
    result.col(j).tail(size - j).array() *= inverse.tail(size - j) * inverse[j];
  if (sums != nullptr) sums->divide(dither);
  return result;
}

}  // namespace eigenpca::detail
