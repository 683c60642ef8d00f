// Dense products: Eigen's, and fixed-size code where there are only a few columns.
#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

/// Calls use(m as an Eigen expression).
template <class T, class Use>
void with_layout(Mat<T> m, const Use& use) {
  if (m.row_major) {
    use(stored(m).transpose());
  } else {
    use(stored(m));
  }
}

template <class T>
void multiply(Mat<T> c, Mat<T> a, Mat<T> b, Update update) {
  if (c.row_major) return multiply(c.t(), b.t(), a.t(), update);
  auto out = stored(c);
  if (update == Update::set) out.setZero();
  with_layout(a, [&](const auto& left) {
    with_layout(b, [&](const auto& right) {
      if (update == Update::subtract) {
        out.noalias() -= left * right;
      } else {
        out.noalias() += left * right;
      }
    });
  });
}

/// The products of all pairs of columns, from row i on, N rows at a time and then one.
template <int Width, int N, class T>
[[gnu::flatten]] void cross_narrow(Mat<T> c, Mat<T> a, Index i) {
  Lanes<T, N> sums[Width][Width];
  for (int p = 0; p < Width; ++p) {
    for (int q = 0; q <= p; ++q) sums[p][q].setZero();
  }
  for (; i + N <= a.rows; i += N) {
#pragma GCC unroll 8
    for (int p = 0; p < Width; ++p) {
#pragma GCC unroll 8
      for (int q = 0; q <= p; ++q) {
        sums[p][q] += at<N>(a.data + p * a.stride + i) * at<N>(a.data + q * a.stride + i);
      }
    }
  }
  for (int p = 0; p < Width; ++p) {
    for (int q = 0; q <= p; ++q) c.data[q * c.stride + p] += sums[p][q].sum();
  }
  if constexpr (N > 1) {
    if (i < a.rows) cross_narrow<Width, 1>(c, a, i);
  }
}

template <class T>
void cross(Mat<T> c, Mat<T> a) {
  if (a.cols <= narrow_width && !a.row_major) {
    return with_constant<narrow_width>(
        a.cols, [&](auto width) { cross_narrow<width(), lanes<T>>(c, a, 0); });
  }
  auto out = stored(c);
  with_layout(a.t(), [&](const auto& columns) {
    out.template selfadjointView<Eigen::Lower>().rankUpdate(columns);
  });
}

}  // namespace

void install_products(Kernels& table) {
  table.f32.multiply = multiply<float>;
  table.f64.multiply = multiply<double>;
  table.f32.cross = cross<float>;
  table.f64.cross = cross<double>;
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
