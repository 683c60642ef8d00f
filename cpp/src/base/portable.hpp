// The only place for what one compiler spells differently from another. GCC, Clang and MSVC all
// accept `__restrict`, so it needs no macro. Kernels may use everything here: it is always inlined.
#pragma once

#if defined(__GNUC__) || defined(__clang__)
#define EIGENPCA_PRAGMA(text) _Pragma(#text)
/// Replaces the keyword `inline`.
#define EIGENPCA_INLINE [[gnu::always_inline]] inline
#define EIGENPCA_NOINLINE [[gnu::noinline]]
/// Inlines every call that the function makes. It comes first in a declaration.
#define EIGENPCA_FLATTEN [[gnu::flatten]]
/// Keeps a function that seldom runs away from its callers' code.
#define EIGENPCA_COLD [[gnu::cold, gnu::noinline]]
/// Unrolls the loop that follows.
#define EIGENPCA_UNROLL(times) EIGENPCA_PRAGMA(GCC unroll times)
/// Holds an x86 vector in a register here, so that work is not moved across this place.
#define EIGENPCA_IN_REGISTER(value) asm volatile("" : "+v"(value))
#else
#include <intrin.h>
#define EIGENPCA_IN_REGISTER(value) static_cast<void>(value)
#define EIGENPCA_INLINE __forceinline
#define EIGENPCA_NOINLINE __declspec(noinline)
#define EIGENPCA_FLATTEN [[msvc::flatten]]
#define EIGENPCA_COLD __declspec(noinline)
#define EIGENPCA_UNROLL(times)
#endif

/// Promises that no step of the loop that follows depends on another.
#if defined(__clang__)
#define EIGENPCA_IVDEP EIGENPCA_PRAGMA(clang loop vectorize(assume_safety))
#elif defined(__GNUC__)
#define EIGENPCA_IVDEP EIGENPCA_PRAGMA(GCC ivdep)
#else
#define EIGENPCA_IVDEP __pragma(loop(ivdep))
#endif

namespace eigenpca::detail {

/// Asks for a cache line that will be read, into the second-level cache. Any address is harmless.
EIGENPCA_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address, 0, 2);
#elif defined(_M_X64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T1);
#endif
}

/// Asks for a cache line that is about to be written.
EIGENPCA_INLINE void prefetch_to_write([[maybe_unused]] const void* address) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address, 1);
#elif defined(_M_X64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

/// std::isnan for kernels, which must not share an inline function between instruction sets.
/// std::fabs, std::sqrt and std::copysign of doubles are the C library's own, and safe there.
template <class T>
EIGENPCA_INLINE bool is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

}  // namespace eigenpca::detail
