// A'A from tiles that are rounded, at random, to 16-bit integers. Plain rounding would err alike
// on equal values; random rounding makes the errors independent, with a variance that is known.
#include <mutex>
#include <utility>

#include "base/cost.hpp"
#include "base/memory.hpp"
#include "base/random.hpp"
#include "data/cross_sweep.hpp"
#include "data/sampled_spectrum.hpp"

namespace eigenpca::detail {
namespace {

constexpr Index depth = IntegerTile::depth;
constexpr Index group = IntegerTile::group;
/// Of rounding at random, in steps squared, when the fractions are spread evenly.
constexpr double rounding_variance = 1.0 / 6;
/// Tiles whose sums share a float or an int32. Those of bytes cannot overflow: 2^14 * 255^2 < 2^31.
constexpr Index integer_tiles_per_flush = 32;
constexpr Index strips_per_thread = 6;
/// Values that are loaded, summed and rounded together, in the second-level cache.
constexpr Index strip_values = group * depth;

/// The memory of `m`, as a column-major array.
template <class T>
auto cells_of(Mat<T> m) {
  return Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic>::Map(m.data, m.row_major ? m.cols : m.rows,
                                                              m.row_major ? m.rows : m.cols,
                                                              Eigen::OuterStride<>(m.stride));
}

/// The squares of the steps that some runs had.
struct StepRecord {
  Array largest;       ///< For each column.
  Array total;         ///< For each column, summed over the rows.
  double loudest = 0;  ///< The largest weighted sum over the columns of one run.

  explicit StepRecord(Index size) : largest(Array::Zero(size)), total(Array::Zero(size)) {}
};

/// Values of type T are rounded, and their products summed in Sum: float, or int32 for bytes.
template <class T, class Sum>
class IntegerProduct final : public TileProduct {
 public:
  static constexpr bool exact = std::is_integral_v<Sum>;

  struct Shared {
    const Operand& a;
    const TileReader<T>& reader;
    Index run;
    std::uint64_t seed;
    const Array& weights;  // of the columns' variances, as they will be in the result
    StepRecord record;     // guarded by the mutex
    std::mutex mutex;
  };

  IntegerProduct(Shared& shared, Matrix& result, int team)
      : shared_(shared),
        size_(shared.a.size()),
        padded_((size_ + group - 1) / group * group),
        members_(team, Member{shared.reader, {}, {}}),
        words_(padded_ * depth / 2),
        steps_(Values<float>::Zero(padded_ * depth / shared.run)),
        record_(size_),
        result_(result),
        running_(buffer_.shaped(padded_, padded_, false)) {
    words_.setZero();
    prepare_to_fill(running_.data, padded_ * running_.stride * Index{sizeof(Sum)});
    // Blocks reach a little above the diagonal. The rest of the upper triangle is never touched.
    for (Index j = 0; j < padded_; ++j) {
      const Index first = j / group * group;
      std::fill_n(&running_(first, j), padded_ - first, Sum{0});
    }
  }

  void begin(Range lines, Range next) override {
    lines_ = lines;
    const Bytes ahead = shared_.a.features() ? shared_.a.source.bytes_of(next) : Bytes{};
    tile_ = {words_.data(), steps_.data(), lines.size, size_,
             padded_,       shared_.run,   ahead.data, ahead.size};
  }

  void load(Index member, Range cols, ColumnSums* sums) override {
    // Strips are as long as they can be in the direction in which the data lies.
    const Index height = shared_.a.row_major() ? tile_.run : depth;
    for_pieces(lines_, height, [&](Range lines) {
      for_pieces(cols, 2 * strip_values / height, [&](Range some) {
        const Mat<float> values = members_[member].read(shared_.a, lines, some, sums);
        for_pieces(lines, tile_.run, [&](Range run) {
          const std::uint64_t place = run.begin * padded_ + some.begin;
          kernels().integer.quantize(values.middle_rows(run.begin - lines.begin, run.size), tile_,
                                     run.begin - lines_.begin, some.begin, exact,
                                     Random(shared_.seed).bits() ^ Random(place).bits());
        });
      });
    });
  }

  void multiply(Range cols) override {
    if constexpr (exact) {
      kernels().integer.exact_cross(running_, tile_, cols.begin, cols.end());
    } else {
      kernels().integer.cross(running_, tile_, cols.begin, cols.end());
      record_steps(cols);
    }
  }

  void flush(Range cols) override {
    for (Index j = cols.begin; j < cols.end(); ++j) {
      const Index first = j / group * group;
      result_.col(j).tail(size_ - j).array() +=
          Values<Sum>::Map(&running_(j, j), size_ - j).template cast<double>();
      std::fill_n(&running_(first, j), padded_ - first, Sum{0});
      // Rounding adds its variance to each square.
      result_(j, j) -= rounding_variance * record_.total[j];
    }
    const std::scoped_lock lock(shared_.mutex);
    StepRecord& all = shared_.record;
    for (Index j = cols.begin; j < cols.end(); ++j) {
      all.largest[j] = std::max(all.largest[j], record_.largest[j]);
      all.total[j] += std::exchange(record_.total[j], 0);
    }
    if (cols.begin == 0) all.loudest = std::max(all.loudest, record_.loudest);
  }

 private:
  struct Member {
    TileReader<T> reader;
    TileBuffer<T> loaded;
    TileBuffer<float> converted;

    /// Floats in the data's own layout, with columns of zeros up to a whole panel.
    Mat<float> read(const Operand& a, Range lines, Range cols, ColumnSums* sums) {
      const Index width =
          (cols.size + IntegerTile::panel - 1) / IntegerTile::panel * IntegerTile::panel;
      const Mat<float> out = converted.shaped(lines.size, width, a.row_major());
      if constexpr (std::is_same_v<T, float>) {
        reader.read(a.side, lines, cols, out.middle_cols(0, cols.size), sums);
      } else {
        const Mat<T> in = loaded.shaped(lines.size, cols.size, a.row_major());
        reader.read(a.side, lines, cols, in, sums);
        cells_of(out.middle_cols(0, cols.size)) = cells_of(in).template cast<float>();
      }
      if (width > cols.size) cells_of(out.middle_cols(cols.size, width - cols.size)).setZero();
      return out;
    }
  };

  void record_steps(Range cols) {
    for_pieces({0, lines_.size}, tile_.run, [&](Range rows) {
      const auto squares =
          Values<float>::Map(tile_.steps_at(rows.begin), size_).cast<double>().square();
      const auto own = squares.segment(cols.begin, cols.size);
      auto largest = record_.largest.segment(cols.begin, cols.size);
      largest = largest.max(own);
      record_.total.segment(cols.begin, cols.size) += real(rows.size) * own;
      if (cols.begin == 0)
        record_.loudest = std::max(record_.loudest, (squares * shared_.weights).sum());
    });
  }

  Shared& shared_;
  Index size_;
  Index padded_;
  std::vector<Member> members_;
  Values<std::int32_t> words_;
  Values<float> steps_;
  StepRecord record_;  // its totals are those since the last flush
  Matrix& result_;
  TileBuffer<Sum> buffer_;
  Mat<Sum> running_;
  IntegerTile tile_{};
  Range lines_;
};

template <class T, class Sum>
StepRecord sweep(const Operand& a, Index run, std::uint64_t seed, const Array& weights,
                 Matrix& result, ColumnSums* sums) {
  using Product = IntegerProduct<T, Sum>;
  const auto frame = TypedFrame<T>::borrow(a.frame);
  const TileReader<T> reader(a.source, frame);
  typename Product::Shared shared{a, reader, run, seed, weights, StepRecord(a.size()), {}};
  const auto make = [&](Matrix& into, int team) -> std::unique_ptr<TileProduct> {
    return std::make_unique<Product>(shared, into, team);
  };
  const double values = real(a.length()) * real(a.size());
  const double seconds = flop_seconds(values * real(a.size()), Arithmetic::int16) +
                         read_seconds(values, Arithmetic::int16);
  Sweep{depth, integer_tiles_per_flush, seconds, make, strips_per_thread}.run(a, result, sums);
  return std::move(shared.record);
}

/// The factors that will bring the columns to their final sizes, as far as those are known.
Array final_gains(const Operand& a, Summation::Then then) {
  return then == Summation::Then::undo_units ? Array(a.frame.unit.minCoeff() / a.frame.unit)
                                             : Array::Ones(a.size());
}

/// A guess at trace(C) / lambda_1, between two extremes: many values may be equal, or one may stand
/// out of a flat spectrum.
double stable_rank(const Operand& a, Summation::Then then) {
  const double flat = 1 / real(a.size());
  const Array gain = then == Summation::Then::standardize ? Array() : final_gains(a, then);
  const double least_share = SampledSpectrum(a, gain).concentration();
  const double most_share = flat + std::sqrt(least_share - flat);
  return 1 / std::sqrt(least_share * most_share);
}

/// Loading rounds each value once, each run's product is rounded, and a float sum of m runs errs by
/// about sqrt(m / 32) roundings. The last two average out.
double error_of_float_sums(Index length, Index run) {
  constexpr double rounding = 0x1p-24;
  const double runs = std::ceil(real(length) / real(run));
  const double together = std::min(runs, real(integer_tiles_per_flush * depth / run));
  return rounding * (0.25 + (1 + together / std::sqrt(32.0)) / std::sqrt(runs));
}

}  // namespace

Index choose_run(const Operand& a, const Summation& summation) {
  constexpr Index shortest = 64;
  constexpr Index before_correction = 128;  // one correction is then usually enough
  // What the float bound leaves for a residual, with room for runs that are louder than the rest.
  constexpr double allowed_residual = 0.6e-5;
  if (summation.bytes) return depth;
  if (summation.corrected) return before_correction;
  // The residual of solvers/rounding.cpp, for columns of one size. The 2 stands for its margin.
  const double rank = stable_rank(a, summation.then);
  const double spread = std::sqrt(rank * (1 + rank / real(a.size()))) + 2;
  const double length = real(std::max(summation.length, a.length()));
  for (Index run = depth; run >= shortest; run /= 2) {
    const double deviation = std::sqrt(rounding_variance * real(run)) / integer_length;
    if (deviation * spread / std::sqrt(length) <= allowed_residual) return run;
  }
  return 0;
}

void add_integer_product(Cross& total, const Operand& a, const Summation& summation, Index run,
                         ColumnSums* sums) {
  const Array weights = final_gains(a, summation.then).square();
  if (summation.bytes) {
    sweep<float, std::int32_t>(a, run, 0, weights, total.matrix, sums);
    return;
  }
  // Floats hold bytes exactly. Their sums, though, must be exact unless the data is float.
  const bool in_float = a.source.single() || (is_byte(a.source.type()) && sums == nullptr);
  const StepRecord steps =
      (in_float ? sweep<float, float> : sweep<double, float>)(a, run, summation.seed, weights,
                                                              total.matrix, sums);
  Noise noise{Noise::Variances(a.size(), 2), error_of_float_sums(a.length(), run)};
  noise.variance = rounding_variance * steps.largest.replicate(1, 2);
  const Array mean = steps.total / real(a.length());
  const double unevenness = steps.loudest / (mean * weights).sum();
  if (summation.then != Summation::Then::standardize && std::isfinite(unevenness))
    noise.variance.col(Noise::typical) = rounding_variance * steps.largest.min(unevenness * mean);
  total.noise.merge(noise);
}

}  // namespace eigenpca::detail
