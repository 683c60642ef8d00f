// a' * a for a column-major `a` with few columns, as fixed-size blocks of dot products. As in
// thin.hpp, the gain over Eigen's general product is that nothing is copied first.
#pragma once

#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {

/// c(p, q) += column p . column q, for P columns from `first_p` and Q from `first_q`, as far as `a`
/// has them; if `Lower`, only where q <= p. It starts at row i, N rows at a time and then one.
template <int P, int Q, bool Lower, int N, class T>
EIGENPCA_FLATTEN void dot_block(const Mat<T>& c, const Mat<T>& a, Index first_p, Index first_q,
                                Index i, Bytes ahead) {
  const auto pairs = [](const auto& use) {
    unrolled<P>([&](auto p) { unrolled<Lower ? p() + 1 : Q>([&](auto q) { use(p, q); }); });
  };
  const auto column = [&](Index j) { return &a(0, Lower || j < a.cols ? j : 0); };
  const T* left[P];
  const T* right[Q];
  unrolled<P>([&](auto p) { left[p] = column(first_p + p); });
  unrolled<Q>([&](auto q) { right[q] = Lower ? left[q] : column(first_q + q); });
  Lanes<T, N> sums[P][Q];
  pairs([&](auto p, auto q) { sums[p][q].setZero(); });
  for (Index asked = 0, rows = a.rows; i + N <= rows; i += N) {
    for (const Index stop = asked + Index{sizeof(T)} * N * P;
         Lower && asked < stop && asked < ahead.size; asked += 64) {
      prefetch(ahead.data + asked);
    }
    pairs([&](auto p, auto q) { sums[p][q] += at<N>(left[p] + i) * at<N>(right[q] + i); });
  }
  pairs([&](auto p, auto q) {
    if (first_p + p < a.cols && first_q + q < a.cols)
      c.data[(first_q + q) * c.stride + first_p + p] += sums[p][q].sum();
  });
  if constexpr (N > 1) {
    if (i < a.rows) dot_block<P, Q, Lower, 1>(c, a, first_p, first_q, i, {});
  }
}

/// The lower triangle of the column-major c gains a' * a, where one block holds all the pairs.
template <class T>
void narrow_cross(Mat<T> c, Mat<T> a, Bytes ahead) {
  with_constant<narrow_width>(a.cols, [&](auto width) {
    dot_block<width(), width(), true, lanes<T>>(c, a, 0, 0, 0, ahead);
  });
}

/// The same for more columns. Twelve sums and their operands fill the registers.
template <class T>
void dot_cross(Mat<T> c, Mat<T> a) {
  for (Index q = 0; q < a.cols; q += 4) {
    for (Index p = q; p < a.cols; p += 3) dot_block<3, 4, false, lanes<T>>(c, a, p, q, 0, {});
  }
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
