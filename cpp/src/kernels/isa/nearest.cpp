// Picks a point's nearest neighbours from a few hundred candidates. A heap would mispredict a
// branch at every other step; this counts and compacts whole vectors of distances instead.
#if defined(__SSE2__) || defined(_M_X64)
#define EIGENPCA_SSE2
#include <immintrin.h>
#endif

#include <limits>

#include "kernels/table.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

#ifdef __AVX2__
constexpr int width = 8;
#else
constexpr int width = 4;
#endif

constexpr float beyond = std::numeric_limits<float>::infinity();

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

/// A bit for each of `width` keys: whether it is at most `limit`.
EIGENPCA_INLINE unsigned pattern_within(const float* keys, float limit) {
#if defined(__AVX2__)
  return _mm256_movemask_ps(
      _mm256_cmp_ps(_mm256_loadu_ps(keys), _mm256_set1_ps(limit), _CMP_LE_OQ));
#elif defined(EIGENPCA_SSE2)
  return _mm_movemask_ps(_mm_cmple_ps(_mm_loadu_ps(keys), _mm_set1_ps(limit)));
#else
  return (keys[0] <= limit ? 1 : 0) + (keys[1] <= limit ? 2 : 0) + (keys[2] <= limit ? 4 : 0) +
         (keys[3] <= limit ? 8 : 0);
#endif
}

#ifdef __AVX2__
EIGENPCA_INLINE __m256i load(const std::int32_t* from) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
}
EIGENPCA_INLINE void store(std::int32_t* to, __m256i values) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), values);
}
#endif

/// Lists the positions of the keys that are at most `limit`.
Index list_within(const float* keys, Index count, float limit, std::int32_t* __restrict found) {
  Index listed = 0;
  for (Index i = 0; i < count; i += width) {
    const unsigned bits = pattern_within(keys + i, limit);
    const std::int32_t* lanes = patterns.lanes[bits];
    const auto first = static_cast<std::int32_t>(i);
#ifdef __AVX2__
    store(found + listed, _mm256_add_epi32(load(lanes), _mm256_set1_epi32(first)));
#else
    for (int lane = 0; lane < width; ++lane) found[listed + lane] = lanes[lane] + first;
#endif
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
  std::int32_t below[Size] = {};
  for (Index i = 0; i < listed; ++i) {
    for (int j = 0; j < Size; ++j) below[j] += few[i] < few[j] ? 1 : 0;
  }
  float ranks[Size];
  for (int j = 0; j < Size; ++j) ranks[j] = static_cast<float>(below[j]);
  Index kept = 0;
  for (int j = 0; j < Size; j += width) {
    const unsigned bits = pattern_within(ranks + j, static_cast<float>(k - 1));
    const std::int32_t* lanes = patterns.lanes[bits];
#ifdef __AVX2__
    store(found + kept, _mm256_permutevar8x32_epi32(load(found + j), load(lanes)));
#else
    std::int32_t chosen[width];
    for (int lane = 0; lane < width; ++lane) chosen[lane] = found[j + lanes[lane]];
    for (int lane = 0; lane < width; ++lane) found[kept + lane] = chosen[lane];
#endif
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
