// Picks a point's nearest neighbours from a few hundred candidates. A heap would mispredict a
// branch at every other step; this counts and compacts whole vectors of distances instead.
#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "kernels/table.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

#ifdef __AVX2__
constexpr int width = 8;
#else
constexpr int width = 4;
#endif
using Keys [[gnu::vector_size(4 * width), gnu::aligned(4), gnu::may_alias]] = float;
using Ints [[gnu::vector_size(4 * width), gnu::aligned(4), gnu::may_alias]] = std::int32_t;

constexpr float beyond = __builtin_inff();

/// For each pattern of lanes, the lanes that are set and how many they are.
struct Patterns {
  static constexpr unsigned size = 1U << unsigned{width};
  alignas(64) std::int32_t lanes[size][width] = {};
  std::uint8_t count[size] = {};

  constexpr Patterns() {
    for (unsigned bits = 0; bits < size; ++bits) {
      for (int lane = 0; lane < width; ++lane) {
        if ((bits >> static_cast<unsigned>(lane) & 1U) != 0) lanes[bits][count[bits]++] = lane;
      }
    }
  }
};
constexpr Patterns patterns;

EIGENPCA_INLINE Keys load(const float* keys) { return *reinterpret_cast<const Keys*>(keys); }

EIGENPCA_INLINE int pattern_of(Ints flags) {
#if defined(__AVX2__)
  return _mm256_movemask_ps(reinterpret_cast<__m256>(flags));
#elif defined(__SSE2__)
  return _mm_movemask_ps(reinterpret_cast<__m128>(flags));
#else
  const Ints bits = flags & Ints{1, 2, 4, 8};
  return bits[0] + bits[1] + bits[2] + bits[3];
#endif
}

/// Lists the positions of the keys that are at most `limit`.
Index list_within(const float* keys, Index count, float limit, std::int32_t* found) {
  Index listed = 0;
  Ints first = {};
  for (Index i = 0; i < count; i += width, first += width) {
    const int bits = pattern_of(load(keys + i) <= limit);
    *reinterpret_cast<Ints*>(found + listed) =
        *reinterpret_cast<const Ints*>(patterns.lanes[bits]) + first;
    listed += patterns.count[bits];
  }
  return listed;
}

/// Drops the listed keys that have k or more below them, by comparing all pairs.
template <int Size>
Index keep_smallest(const float* keys, Index listed, Index k, std::int32_t* found) {
  float few[Size];
  for (float& key : few) key = beyond;
  for (Index i = 0; i < listed; ++i) few[i] = keys[found[i]];
  Ints below[Size / width] = {};
  for (Index i = 0; i < listed; ++i) {
    for (Index v = 0; v < Size / width; ++v) below[v] -= few[i] < load(few + v * width);
  }
  Index kept = 0;
  for (Index v = 0; v < Size / width; ++v) {
    const int bits = pattern_of(below[v] < static_cast<std::int32_t>(k));
    const Ints lanes = *reinterpret_cast<const Ints*>(patterns.lanes[bits]);
    const std::int32_t* from = found + v * width;
#ifdef __AVX2__
    const auto chosen = reinterpret_cast<Ints>(
        _mm256_permutevar8x32_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)),
                                    reinterpret_cast<__m256i>(lanes)));
#else
    const Ints chosen = {from[lanes[0]], from[lanes[1]], from[lanes[2]], from[lanes[3]]};
#endif
    *reinterpret_cast<Ints*>(found + kept) = chosen;
    kept += patterns.count[bits];
  }
  return kept;
}

// Rounding to float never reverses the order of two distances, so no true neighbour is lost.
void measure(const Shortlist& list, const double* query, double scale) {
  const double* __restrict x = list.x;
  const double* __restrict y = list.y;
  const double* __restrict z = list.z;
  float* __restrict keys = list.keys;
  const double qx = query[0];
  const double qy = query[1];
  const double qz = query[2];
  const Index padded = (list.count + width - 1) / width * width;
  for (Index i = 0; i < padded; ++i) {
    const double dx = x[i] - qx;
    const double dy = y[i] - qy;
    const double dz = z[i] - qz;
    keys[i] = static_cast<float>((dx * dx + dy * dy + dz * dz) * scale);
  }
}

Index nearest(const Shortlist& list, const double* query, double reach, Index k, float& guess) {
  measure(list, query, 1 / reach);
  if (k == 0) return list_within(list.keys, list.count, 1 + 1e-6F, list.found);

  // Seek a limit that holds k keys and few more. Counts grow about in proportion to it.
  constexpr float whole = 1 - 1e-6F;
  const Index most = k <= 22 ? 32 : k <= 48 ? 64 : k + k / 16;
  const float aim = static_cast<float>(k + most) / 2;
  float low = 0;
  float high = beyond;
  float limit = guess < whole ? guess : whole;
  Index listed = 0;
  for (int attempt = 0;; ++attempt) {
    listed = list_within(list.keys, list.count, limit, list.found);
    guess = limit * aim / static_cast<float>(listed > 0 ? listed : 1);
    if (listed >= k && (listed <= most || attempt >= 8)) break;
    if (listed < k && limit == whole) return 0;
    (listed < k ? low : high) = limit;
    limit = attempt >= 7 ? high : guess > low && guess < high ? guess : (low + high) / 2;
    limit = limit < whole ? limit : whole;
  }
  guess = guess > 1e-6F ? guess : 1e-6F;
  if (listed == k || listed > 64) return listed;
  return listed <= 32 ? keep_smallest<32>(list.keys, listed, k, list.found)
                      : keep_smallest<64>(list.keys, listed, k, list.found);
}

}  // namespace

void install_nearest(Kernels& table) { table.nearest = nearest; }

}  // namespace eigenpca::detail::EIGENPCA_ISA
