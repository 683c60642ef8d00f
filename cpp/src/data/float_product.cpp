// A'A from tiles of float or double.
#include "base/cost.hpp"
#include "data/cross_sweep.hpp"
#include "kernels/algebra.hpp"
#include "kernels/triangle.hpp"

namespace eigenpca::detail {
namespace {

/// A sum of m equal terms drifts by up to m / 4 roundings, so no sum has many terms: a register
/// takes a hundred or two of rows, and a running matrix this many tiles.
constexpr Index tiles_per_flush = 16;
/// Rows of a column-major tile, whose sums are spread over the lanes of a register.
constexpr Index rows_per_dot = 512;
/// Products of bytes are exact in float for this many rows: 256 * 255^2 < 2^24.
constexpr Index exact_byte_rows = 256;

template <class T>
class FloatProduct final : public TileProduct {
 public:
  /// If `staged`, tiles are summed apart from the result between flushes.
  FloatProduct(const Operand& a, const TileReader<T>& reader, bool staged, Matrix& result, int team)
      : a_(a), readers_(team, reader), result_(result), staged_(staged) {
    if constexpr (std::is_same_v<T, double>) target_ = mat(result);
    if (staged) target_ = mat(running_.setZero(a.size(), a.size()));
  }

  void begin(Range lines, Range next) override {
    lines_ = lines;
    tile_ = buffer_.shaped(lines.size, a_.size(), a_.row_major());
    ahead_ = a_.features() ? a_.source.bytes_of(next) : Bytes{};
  }

  void load(Index member, Range cols, ColumnSums* sums) override {
    readers_[member].read(a_.side, lines_, cols, tile_.middle_cols(cols.begin, cols.size), sums);
  }

  void multiply(Range cols) override {
    const TileKernels<T>& k = tile_kernels<T>();
    const Index below = a_.size() - cols.end();
    for_pieces({0, lines_.size}, rows_per_dot, [&](Range rows) {
      const Mat<T> own = tile_.block(rows.begin, cols.begin, rows.size, cols.size);
      const Index done = ahead_.size * rows.begin / lines_.size;
      k.cross(target_.block(cols.begin, cols.begin, cols.size, cols.size), own,
              {ahead_.data + done, ahead_.size * rows.size / lines_.size});
      if (below == 0) return;
      k.multiply(target_.block(cols.end(), cols.begin, below, cols.size),
                 tile_.block(rows.begin, cols.end(), rows.size, below).t(), own, Update::add, {});
    });
  }

  void flush(Range cols) override {
    if (!staged_) return;
    for_pieces(cols, 32, [&](Range some) {
      const Index j = some.begin;
      const Index height = a_.size() - j;
      tile_kernels<T>().flush(target_.block(j, j, height, some.size),
                              mat(result_).block(j, j, height, some.size));
    });
  }

 private:
  const Operand& a_;
  std::vector<TileReader<T>> readers_;
  Matrix& result_;
  bool staged_;
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> running_;
  Mat<T> target_{};
  TileBuffer<T> buffer_;
  Mat<T> tile_{};
  Range lines_;
  Bytes ahead_;
};

/// The rows of a tile: enough to repay loading the sums, and few enough to stay in cache.
Index tile_depth(const Operand& a, const Summation& summation) {
  constexpr Index narrow_values = 6144;
  if (summation.bytes) return exact_byte_rows;
  if (a.size() <= narrow_width) return narrow_values / a.size() / 64 * 64;
  if (a.size() > thin_cross_width) return summation.final ? 128 : 256;
  return a.row_major() ? 128 : rows_per_dot;
}

/// Whether a sum in double has enough tiles to drift, and to repay a second matrix.
bool is_long(const Operand& a, Index depth, const Summation& summation) {
  const Index flushes = a.size() <= thin_cross_width ? 1 : summation.final ? 4 : 16;
  return a.length() > flushes * tiles_per_flush * depth;
}

template <class T>
void sweep(const Operand& a, const double* row_gain, const Summation& summation, Matrix& result,
           ColumnSums* sums) {
  constexpr Arithmetic arithmetic =
      std::is_same_v<T, float> ? Arithmetic::float32 : Arithmetic::float64;
  const Index depth = tile_depth(a, summation);
  const bool staged = arithmetic == Arithmetic::float32 || is_long(a, depth, summation);
  const auto frame = TypedFrame<T>::borrow(a.frame);
  const TileReader<T> reader(a.source, frame, row_gain);
  const auto make = [&](Matrix& into, int team) -> std::unique_ptr<TileProduct> {
    return std::make_unique<FloatProduct<T>>(a, reader, staged, into, team);
  };
  const double values = real(a.length()) * real(a.size());
  const double seconds =
      flop_seconds(values * real(a.size()), arithmetic) + read_seconds(values, arithmetic);
  Sweep{depth, summation.bytes ? 1 : tiles_per_flush, seconds, make}.run(a, result, sums);
}

/// The diagonal has the longest sums of one sign, and so the largest errors. They are measured
/// against the columns' own squares, which were summed in much shorter runs.
double measured_error(const Matrix& product, const ColumnSums& sums) {
  constexpr double least = 0x1p-24;  // one rounding, which the comparison cannot see
  const Array errors =
      (sums.squares() > 0).select(product.diagonal().array() / sums.squares() - 1, 0).abs();
  return least + std::sqrt(errors.square().mean()) + errors.maxCoeff() / 4;
}

// Equal columns would round alike, and their errors would add up along one direction. A different
// factor on each, taken out again in double, makes the errors independent.
void add_dithered(Cross& total, const Operand& a, const Summation& summation, ColumnSums* sums) {
  const Index size = a.size();
  Random random(summation.seed);
  const Array dither =
      1.5 + 0.5 * random_matrix(size, 1, random).array().cast<float>().cast<double>();
  Frame frame = a.frame;
  if (a.features()) {
    frame.gain *= dither;
    frame.bias *= dither;
  }
  Matrix product = zero_square(size);
  ColumnSums own(size);
  sweep<float>({a.source, frame, a.side}, a.features() ? nullptr : dither.data(), summation,
               product, &own);
  total.noise.merge({{}, measured_error(product, own)});
  const Array inverse = dither.inverse();
  for_each_column(size, [&](Index j) {
    total.matrix.col(j).tail(size - j).array() +=
        product.col(j).tail(size - j).array() * inverse.tail(size - j) * inverse[j];
  });
  own.divide(dither);
  if (sums != nullptr) sums->merge(own);
}

}  // namespace

void add_exact_product(Matrix& total, const Source& source, const Frame& frame) {
  sweep<double>({source, frame, Side::features}, nullptr, {Arithmetic::float64, false, true}, total,
                nullptr);
}

void add_float_product(Cross& total, const Operand& a, const Summation& summation,
                       ColumnSums* sums) {
  if (summation.bytes) return sweep<float>(a, nullptr, summation, total.matrix, sums);
  if (summation.arithmetic != Arithmetic::float64) return add_dithered(total, a, summation, sums);
  sweep<double>(a, nullptr, summation, total.matrix, sums);
}

}  // namespace eigenpca::detail
