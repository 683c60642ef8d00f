// The cross product of an IntegerTile. No library that can be shipped has a 16-bit matrix product.
// The blocking is that of Goto and van de Geijn (2008): a block of sums stays in registers.
#include "base/random.hpp"
#include "base/scratch.hpp"
#include "kernels/table.hpp"

#if defined(__SSE2__) || defined(_M_X64)
#include <immintrin.h>

#include <cmath>

#if defined(__AVX512BW__)
#define EIGENPCA_WIDE(name) _mm512_##name
#define EIGENPCA_BITS(name) _mm512_##name##_si512
#elif defined(__AVX2__)
#define EIGENPCA_WIDE(name) _mm256_##name
#define EIGENPCA_BITS(name) _mm256_##name##_si256
#else
#define EIGENPCA_WIDE(name) _mm_##name
#define EIGENPCA_BITS(name) _mm_##name##_si128
#endif

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

using Words = decltype(EIGENPCA_BITS(setzero)());
using Floats = decltype(EIGENPCA_WIDE(setzero_ps)());
constexpr Index panel = IntegerTile::panel;
constexpr int lanes = sizeof(Words) / sizeof(std::int32_t);

/// A block is `down` registers by `across` columns. With its operands, it fills the registers.
constexpr int down = lanes == 16 ? 3 : 2;
constexpr int across = lanes == 16 ? 8 : 6;
/// The columns that stay in the second-level cache while all the others pass: 192 KB of them.
constexpr Index cached_columns = 4 * IntegerTile::group;

EIGENPCA_INLINE Words load(const std::int32_t* from) {
  return EIGENPCA_BITS(loadu)(reinterpret_cast<const Words*>(from));
}
EIGENPCA_INLINE void store(std::int32_t* to, Words x) {
  EIGENPCA_BITS(storeu)(reinterpret_cast<Words*>(to), x);
}

/// sums[p] += lines[p].low * pair.low + lines[p].high * pair.high, in each word.
EIGENPCA_INLINE void multiply_add(Words* sums, const Words* lines, Words pair) {
#if defined(__AVX512VNNI__)
  EIGENPCA_UNROLL(3)
  for (int p = 0; p < down; ++p) sums[p] = _mm512_dpwssd_epi32(sums[p], lines[p], pair);
#elif defined(__AVXVNNI__)
  EIGENPCA_UNROLL(3)
  for (int p = 0; p < down; ++p) sums[p] = _mm256_dpwssd_avx_epi32(sums[p], lines[p], pair);
#else
  // In this order the CPU spreads the work over its pipes best. Left to itself, GCC would do all of
  // a block's multiplications first, and run out of registers.
  Words products[down];
  EIGENPCA_UNROLL(3)
  for (int p = 0; p < down; ++p) {
    products[p] = EIGENPCA_WIDE(madd_epi16)(lines[p], pair);
    EIGENPCA_IN_REGISTER(products[p]);
  }
  EIGENPCA_UNROLL(3)
  for (int p = 0; p < down; ++p) sums[p] = EIGENPCA_WIDE(add_epi32)(sums[p], products[p]);
#endif
  EIGENPCA_UNROLL(3)
  for (int p = 0; p < down; ++p) EIGENPCA_IN_REGISTER(sums[p]);
}

/// Random words, by Marsaglia's xorshift (2003) in each lane.
class RandomWords {
 public:
  explicit RandomWords(Random& seeds) {
    std::int32_t first[lanes];
    for (std::int32_t& word : first) word = static_cast<std::int32_t>(seeds.bits() >> 33U) | 1;
    state_ = load(first);
  }
  EIGENPCA_INLINE Words next() {
    state_ = EIGENPCA_BITS(xor)(state_, EIGENPCA_WIDE(slli_epi32)(state_, 13));
    state_ = EIGENPCA_BITS(xor)(state_, EIGENPCA_WIDE(srli_epi32)(state_, 17));
    state_ = EIGENPCA_BITS(xor)(state_, EIGENPCA_WIDE(slli_epi32)(state_, 5));
    return state_;
  }

 private:
  Words state_;
};

/// Each column's scale, from `lanes` columns of one run, and the step that undoes it.
Floats choose_scales(Mat<float> x, float* steps) {
  constexpr float largest_integer = 32760;  // 2^15, less room for rounding
  // Squares of smaller values would underflow. They count as rounding, at their full size.
  constexpr float least_peak = 1e-18F;
  float squares[lanes] = {};
  float peaks[lanes] = {};
  for (Index i = 0; i < x.rows; ++i) {
    const float* row = x.data + i * x.stride;
    EIGENPCA_UNROLL(1)
    for (int j = 0; j < lanes; ++j) {
      const float square = row[j] * row[j];
      squares[j] += square;
      peaks[j] = square > peaks[j] ? square : peaks[j];
    }
  }
  float scales[lanes];
  for (int j = 0; j < lanes; ++j) {
    const float by_length = squares[j] / (integer_length * integer_length);
    const float by_peak = peaks[j] / (largest_integer * largest_integer);
    const bool usable = peaks[j] > least_peak * least_peak;
    steps[j] = usable ? sqrtf(by_length > by_peak ? by_length : by_peak) : 0;
    scales[j] = steps[j] > 0 ? 1 / steps[j] : 0;
  }
  return EIGENPCA_WIDE(loadu_ps)(scales);
}

/// Scales two rows to 16.16 fixed point, adds random fractions and keeps the whole parts. That
/// rounds up or down with no bias, and leaves whole numbers as they are.
void round_at_random(Mat<float> x, Floats scales, RandomWords random, std::int32_t* out) {
  scales = EIGENPCA_WIDE(mul_ps)(scales, EIGENPCA_WIDE(set1_ps)(0x1p16F));
  const Words low_half = EIGENPCA_WIDE(set1_epi32)(0xffff);
  const auto fixed = [&](Index i, Words fraction) {
    const Floats row = EIGENPCA_WIDE(loadu_ps)(x.data + i * x.stride);
    const Words value = EIGENPCA_WIDE(cvtps_epi32)(EIGENPCA_WIDE(mul_ps)(row, scales));
    return EIGENPCA_WIDE(add_epi32)(value, fraction);
  };
  for (Index i = 0; i < x.rows; i += 2, out += panel) {
    const Words bits = random.next();
    const Words first = fixed(i, EIGENPCA_BITS (and)(bits, low_half));
    const Words second =
        i + 1 < x.rows ? fixed(i + 1, EIGENPCA_WIDE(srli_epi32)(bits, 16)) : Words{};
    store(out, EIGENPCA_BITS(or)(EIGENPCA_WIDE(srli_epi32)(first, 16),
                                 EIGENPCA_BITS(andnot)(low_half, second)));
  }
}

/// A row-major copy of a strip of `lanes` columns, whose length is padded to a multiple of four.
Mat<float> by_rows(Mat<float> strip) {
  static_assert(IntegerTile::depth * lanes * sizeof(float) <= scratch_bytes);
  auto* copy = static_cast<float*>(kernel_scratch());
  for (Index i = 0; i < strip.rows; i += 4) {
    for (Index j = 0; j < lanes; j += 4) {
      __m128 lines[4];
      for (Index k = 0; k < 4; ++k)
        lines[k] = _mm_loadu_ps(strip.data + (j + k) * strip.stride + i);
      _MM_TRANSPOSE4_PS(lines[0], lines[1], lines[2], lines[3]);
      for (Index k = 0; k < 4; ++k) _mm_store_ps(copy + (i + k) * lanes + j, lines[k]);
    }
  }
  return {copy, strip.rows, lanes, lanes, true};
}

void quantize(Mat<float> x, const IntegerTile& tile, Index row, Index col, bool whole,
              std::uint64_t seed) {
  Random seeds(seed);
  for (Index j = 0; j < x.cols; j += lanes) {
    const Mat<float> strip =
        x.row_major ? x.middle_cols(j, lanes) : by_rows(x.middle_cols(j, lanes));
    const Floats scales =
        whole ? EIGENPCA_WIDE(set1_ps)(1) : choose_scales(strip, tile.steps_at(row) + col + j);
    round_at_random(strip, scales, RandomWords(seeds), tile.at(row, col + j));
  }
}

EIGENPCA_INLINE void add_sums(Words sums, const float* steps, float step, float* out) {
  const Floats scaled =
      EIGENPCA_WIDE(mul_ps)(EIGENPCA_WIDE(cvtepi32_ps)(sums), EIGENPCA_WIDE(loadu_ps)(steps));
  const Floats product = EIGENPCA_WIDE(mul_ps)(scaled, EIGENPCA_WIDE(set1_ps)(step));
  EIGENPCA_WIDE(storeu_ps)(out, EIGENPCA_WIDE(add_ps)(EIGENPCA_WIDE(loadu_ps)(out), product));
}

EIGENPCA_INLINE void add_sums(Words sums, const float* /*steps*/, float /*step*/,
                              std::int32_t* out) {
  store(out, EIGENPCA_WIDE(add_epi32)(load(out), sums));
}

/// Adds to `c` the block whose corner is at (i, j), run by run. Each step asks for a little of the
/// memory at `ahead`, since a burst of such requests would be dropped.
template <class Sum>
EIGENPCA_NOINLINE void add_block(const Mat<Sum>& c, const IntegerTile& tile, Index i, Index j,
                                 std::uintptr_t ahead) {
  constexpr Index pace = lanes == 16 ? 4 : 1;  // wide registers make few blocks
  const std::int32_t* left[down];
  const std::int32_t* right[across / 2];  // no pair of columns straddles two panels
  Sum* const corner = c.data + j * c.stride + i;
  const Index stride = c.stride;
  EIGENPCA_UNROLL(3)
  for (int p = 0; p < down; ++p) left[p] = tile.at(0, i + p * Index{lanes});
  EIGENPCA_UNROLL(8)
  for (int q = 0; q < across; ++q) {
    right[q / 2] = tile.at(0, j + q / 2 * Index{2});
    for (Index p = 0; p < Index{down} * lanes; p += panel)
      prefetch_to_write(corner + q * stride + p);
  }
  const float* steps = tile.steps;
  for (Index at = 0, last = (tile.rows + 1) / 2 * panel; at != last; steps += tile.padded) {
    const Index end = last - at < tile.run / 2 * panel ? last : at + tile.run / 2 * panel;
    Words sums[across][down] = {};
    // If this loop could be skipped, or the sums left it in memory, GCC would spill them in it.
    do {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may run past the end, as no pointer may
      prefetch(reinterpret_cast<const char*>(ahead) + pace * at);
      Words lines[down];
      EIGENPCA_UNROLL(3)
      for (int p = 0; p < down; ++p) lines[p] = load(left[p] + at);
      EIGENPCA_UNROLL(8)
      for (int q = 0; q < across; ++q)
        multiply_add(sums[q], lines, EIGENPCA_WIDE(set1_epi32)(right[q / 2][at + q % 2]));
      EIGENPCA_IN_REGISTER(lines[0]);  // or GCC would reuse it, and then move sums about
      at += panel;
    } while (at != end);
    EIGENPCA_UNROLL(8)
    for (int q = 0; q < across; ++q) {
      EIGENPCA_UNROLL(3)
      for (Index p = 0; p < down; ++p) {
        EIGENPCA_IN_REGISTER(sums[q][p]);
        add_sums(sums[q][p], steps + i + p * lanes, steps[j + q], corner + q * stride + p * lanes);
      }
    }
  }
}

template <class Sum>
void cross(Mat<Sum> c, const IntegerTile& tile, Index begin, Index end) {
  constexpr Index height = Index{down} * lanes;
  // The next tile's values are fetched a little with each block, so that reading them is hidden.
  const auto blocks_before = [&](Index j) {
    return j * (2 * tile.cols - j) / (2 * height * across);
  };
  const Index share = tile.next_bytes / (1 + blocks_before(tile.cols));
  const void* next = share > 0 ? static_cast<const void*>(tile.next) : tile.words;
  auto ahead = reinterpret_cast<std::uintptr_t>(next) + share * blocks_before(begin);
  for (Index cached = begin; cached < end; cached += cached_columns) {
    const Index last = cached + cached_columns < end ? cached + cached_columns : end;
    for (Index i = cached; i < tile.cols; i += height) {
      for (Index j = cached; j < last && j < i + height; j += across, ahead += share)
        add_block(c, tile, i, j, ahead);
    }
  }
}

}  // namespace

void install_integer_product(Kernels& table) {
  table.integer = {quantize, cross<float>, cross<std::int32_t>};
}

}  // namespace eigenpca::detail::EIGENPCA_ISA

#else

namespace eigenpca::detail::EIGENPCA_ISA {
void install_integer_product(Kernels& /*table*/) {}
}  // namespace eigenpca::detail::EIGENPCA_ISA

#endif
