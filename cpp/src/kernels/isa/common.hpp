// Shared by the files that are compiled once for each instruction set. The build defines
// EIGENPCA_ISA as that set's namespace and renames namespace Eigen, so no symbol is shared between
// sets. Templates of namespace std would be: use only those that are inlined.
#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "kernels/table.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {

/// How many values of T fill a vector register.
template <class T>
constexpr int lanes = Eigen::internal::packet_traits<T>::size;

// Eigen prices a sum of unknown length at HugeCost. If that is within its limit, it tries to unroll
// the sum, and the result recurses for ever. The widest registers hold 16 floats.
static_assert(EIGEN_UNROLLING_LIMIT * 16 < Eigen::HugeCost);

template <class T, int N>
using Lanes = Eigen::Array<T, N, 1>;

template <int N, class T>
EIGENPCA_INLINE Eigen::Map<Lanes<std::remove_const_t<T>, N>> at(T* data) {
  return Eigen::Map<Lanes<std::remove_const_t<T>, N>>(const_cast<std::remove_const_t<T>*>(data));
}

template <class T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

/// The memory of `m` as a column-major matrix: `m` itself, or its transpose if it is row-major.
template <class T>
Eigen::Map<Dense<T>, 0, Eigen::OuterStride<>> stored(Mat<T> m) {
  return {m.data, m.row_major ? m.cols : m.rows, m.row_major ? m.rows : m.cols,
          Eigen::OuterStride<>(m.stride)};
}

/// Calls use(std::integral_constant<int, count>), for 1 <= count <= Most.
template <int Most, class Use>
EIGENPCA_INLINE void with_constant(Index count, const Use& use) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, use);
  }
  use(std::integral_constant<int, Most>());
}

/// Calls body(0) ... body(Count - 1), each as a constant.
template <int Count, class Body>
EIGENPCA_INLINE void unrolled(const Body& body) {
  if constexpr (Count > 1) unrolled<Count - 1>(body);
  body(std::integral_constant<int, Count - 1>());
}

/// Short runs that lie far apart end before the CPU notices them, so a later one is asked for now.
inline void ask_ahead(const char* run, Index bytes, Index stride) {
  if (bytes < 256 || bytes > 4096 || stride <= bytes) return;
  for (Index b = 0; b < bytes; b += 64) prefetch(run + 2 * stride + b);
}

void install_eigh3(Kernels& table);
void install_nearest(Kernels& table);
void install_load(Kernels& table);
void install_store(Kernels& table);
void install_summaries(Kernels& table);
void install_products(Kernels& table);
void install_integer_product(Kernels& table);
void install_sparse(Kernels& table);
void install_tridiagonal(Kernels& table);
void install_eigh(Kernels& table);
void install_svd(Kernels& table);
Kernels make_kernels();

}  // namespace eigenpca::detail::EIGENPCA_ISA
