// A'A from tiles that are rounded, at random, to 16-bit integers. Plain rounding would err alike
// on equal values; random rounding makes the errors independent, with a variance that is known.
#include <mutex>
#include <utility>

#include "base/cost.hpp"
#include "data/cross_sweep.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {
namespace {

constexpr Index depth = IntegerTile::depth;
constexpr Index group = IntegerTile::group;
/// Of rounding at random, in steps squared, when the fractions are spread evenly.
constexpr double rounding_variance = 1.0 / 6;
/// Runs whose sums share a float, and tiles of bytes that share an int32: 2^15 * 255^2 < 2^31.
constexpr Index runs_per_flush = 32;
constexpr Index byte_tiles_per_flush = (Index{1} << 15) / depth;
/// Values that are loaded, summed and rounded together, in the second-level cache.
constexpr Index strip_values = group * depth;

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
    Array largest_steps;  // for each column, in any run; guarded by the mutex
    std::mutex mutex;
  };

  IntegerProduct(Shared& shared, Matrix& result, int team)
      : shared_(shared),
        size_(shared.a.size()),
        padded_((size_ + group - 1) / group * group),
        members_(team, Member{shared.reader, {}, {}}),
        words_(padded_ * depth / 2),
        steps_(Values<float>::Zero(padded_ * depth / shared.run)),
        squared_steps_(Array::Zero(size_)),
        largest_steps_(Array::Zero(size_)),
        result_(result),
        running_(buffer_.shaped(padded_, padded_, false)) {
    words_.setZero();
    // Blocks reach a little above the diagonal. The rest of the upper triangle is never touched.
    for (Index j = 0; j < padded_; ++j) {
      const Index first = j / group * group;
      std::fill_n(&running_(first, j), padded_ - first, Sum{0});
    }
  }

  void begin(Range lines, Range /*next*/) override {
    lines_ = lines;
    tile_ = {words_.data(), steps_.data(), lines.size, size_, padded_, shared_.run};
  }

  void load(Index member, Range cols, ColumnSums* sums) override {
    for_pieces({0, lines_.size}, tile_.run, [&](Range rows) {
      for_pieces(cols, 2 * strip_values / tile_.run, [&](Range some) {
        const Range lines{lines_.begin + rows.begin, rows.size};
        const Mat<float> values = members_[member].read(shared_.a.side, lines, some, sums);
        const std::uint64_t place = lines.begin * padded_ + some.begin;
        kernels().integer.quantize(values, tile_, rows.begin, some.begin, exact,
                                   Random(shared_.seed).bits() ^ Random(place).bits());
        if (!exact) record_steps(rows, some);
      });
    });
  }

  void multiply(Range cols) override {
    if constexpr (exact) {
      kernels().integer.exact_cross(running_, tile_, cols.begin, cols.end());
    } else {
      kernels().integer.cross(running_, tile_, cols.begin, cols.end());
    }
  }

  void flush(Range cols) override {
    for (Index j = cols.begin; j < cols.end(); ++j) {
      const Index first = j / group * group;
      result_.col(j).tail(size_ - j).array() +=
          Values<Sum>::Map(&running_(j, j), size_ - j).template cast<double>();
      std::fill_n(&running_(first, j), padded_ - first, Sum{0});
      // Rounding adds its variance to each square.
      result_(j, j) -= rounding_variance * std::exchange(squared_steps_[j], 0);
    }
    const std::scoped_lock lock(shared_.mutex);
    auto largest = shared_.largest_steps.segment(cols.begin, cols.size);
    largest = largest.max(largest_steps_.segment(cols.begin, cols.size));
  }

 private:
  struct Member {
    TileReader<T> reader;
    TileBuffer<T> loaded;
    TileBuffer<float> converted;

    /// Row-major floats, with zeros up to a whole panel.
    Mat<float> read(Side side, Range lines, Range cols, ColumnSums* sums) {
      const Index width =
          (cols.size + IntegerTile::panel - 1) / IntegerTile::panel * IntegerTile::panel;
      const Mat<float> out = converted.shaped(lines.size, width, true);
      if constexpr (std::is_same_v<T, float>) {
        reader.read(side, lines, cols, out.middle_cols(0, cols.size), sums);
      } else {
        const Mat<T> in = loaded.shaped(lines.size, cols.size, true);
        reader.read(side, lines, cols, in, sums);
        for (Index i = 0; i < lines.size; ++i)
          Values<float>::Map(&out(i, 0), cols.size) =
              Values<T>::Map(&in(i, 0), cols.size).template cast<float>();
      }
      for (Index i = 0; i < lines.size && width > cols.size; ++i)
        std::fill_n(&out(i, cols.size), width - cols.size, 0.0F);
      return out;
    }
  };

  void record_steps(Range rows, Range cols) {
    const float* steps = tile_.steps_at(rows.begin);
    for (Index j = cols.begin; j < cols.end(); ++j) {
      squared_steps_[j] += real(rows.size) * steps[j] * steps[j];
      largest_steps_[j] = std::max<double>(largest_steps_[j], steps[j]);
    }
  }

  Shared& shared_;
  Index size_;
  Index padded_;
  std::vector<Member> members_;
  Values<std::int32_t> words_;
  Values<float> steps_;
  Array squared_steps_;  // summed over the rows since the last flush
  Array largest_steps_;
  Matrix& result_;
  TileBuffer<Sum> buffer_;
  Mat<Sum> running_;
  IntegerTile tile_{};
  Range lines_;
};

/// Returns each column's largest step.
template <class T, class Sum>
Array sweep(const Operand& a, Index run, std::uint64_t seed, Matrix& result, ColumnSums* sums) {
  using Product = IntegerProduct<T, Sum>;
  const TypedFrame<T> frame(a.frame);
  const TileReader<T> reader(a.source, frame);
  typename Product::Shared shared{a, reader, run, seed, Array::Zero(a.size()), {}};
  const auto make = [&](Matrix& into, int team) -> std::unique_ptr<TileProduct> {
    return std::make_unique<Product>(shared, into, team);
  };
  const double values = real(a.length()) * real(a.size());
  const double seconds = flop_seconds(values * real(a.size()), Arithmetic::int16) +
                         read_seconds(values, Arithmetic::int16);
  const Index flush_every = Product::exact ? byte_tiles_per_flush : runs_per_flush * run / depth;
  Sweep{depth, flush_every, seconds, make}.run(a, result, sums);
  return std::move(shared.largest_steps);
}

/// trace(C)^2 / trace(C^2), which is at least trace(C) / lambda_1. For two rows a and b, the mean
/// of (a'b)^2 is trace(C^2).
double effective_rank(const Operand& a, Summation::Then then) {
  const Index count = std::min<Index>(32, a.length());
  const TypedFrame<double> frame(a.frame);
  TileReader<double> reader(a.source, frame);
  Matrix sample(a.size(), count);
  for (Index i = 0; i < count; ++i) {
    const Range line{part_of(a.length(), count, i).begin, 1};
    reader.read(a.side, line, {0, a.size()}, mat(sample).t().middle_rows(i, 1), nullptr);
  }
  if (then == Summation::Then::undo_units)
    sample.array().colwise() *= a.frame.unit.minCoeff() / a.frame.unit;
  if (then == Summation::Then::standardize)
    sample.array().colwise() *= (sample.rowwise().squaredNorm().array() + 1e-300).rsqrt().eval();
  const Matrix gram = product(mat(sample).t(), mat(sample));
  const double pairs = gram.squaredNorm() - gram.diagonal().squaredNorm();
  const double rank = std::pow(gram.trace() / real(count), 2) * real(count * (count - 1)) / pairs;
  return rank < real(a.size()) ? rank : real(a.size());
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
  const double rank = effective_rank(a, summation.then);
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
  if (summation.bytes) {
    sweep<float, std::int32_t>(a, run, 0, total.matrix, sums);
    return;
  }
  // Floats hold these types exactly. Their sums, though, must be exact unless the data is float.
  const bool in_float = a.source.single() || (is_byte(a.source.type()) && sums == nullptr);
  const Array steps = in_float ? sweep<float, float>(a, run, summation.seed, total.matrix, sums)
                               : sweep<double, float>(a, run, summation.seed, total.matrix, sums);
  // Loading rounds each value once; the roundings of the float sums average out over the flushes.
  constexpr double rounding = 0x1p-24;
  const double flushes = 1 + real(a.length()) / real(runs_per_flush * run);
  total.noise.merge(
      {rounding_variance * steps.square(), rounding * (0.25 + 1 / std::sqrt(flushes))});
}

}  // namespace eigenpca::detail
