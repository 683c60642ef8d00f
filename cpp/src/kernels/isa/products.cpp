// Dense products: Eigen's, and fixed-size code where there are only a few columns.
#include "kernels/isa/common.hpp"
#include "kernels/isa/thin.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

#ifdef EIGEN_USE_BLAS
constexpr bool own_blocks = false;  // the caller has asked for that library's products
#else
constexpr bool own_blocks = true;
#endif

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
void multiply(Mat<T> c, Mat<T> a, Mat<T> b, Update update, Bytes ahead) {
  const bool tall = c.rows >= c.cols;
  if (own_blocks && a.cols > 0 && c.rows > 1 && c.cols > 1 &&
      (tall ? c.cols : c.rows) <= thin_width) {
    // If both sides are short, the one that needs no copy runs along the registers.
    const bool as_given = c.rows > thin_width || (c.cols <= thin_width && (tall || b.row_major));
    return as_given ? thin_multiply(c, a, b, update, ahead)
                    : thin_multiply(c.t(), b.t(), a.t(), update, ahead);
  }
  if (c.row_major) return multiply(c.t(), b.t(), a.t(), update, ahead);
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
[[gnu::flatten]] void cross_narrow(Mat<T> c, Mat<T> a, Index i, Bytes ahead) {
  Lanes<T, N> sums[Width][Width];
  for (int p = 0; p < Width; ++p) {
    for (int q = 0; q <= p; ++q) sums[p][q].setZero();
  }
  for (Index asked = 0; i + N <= a.rows; i += N) {
    for (const Index stop = asked + Index{sizeof(T)} * N * Width;
         asked < stop && asked < ahead.size; asked += 64) {
      __builtin_prefetch(ahead.data + asked, 0, 2);
    }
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
    if (i < a.rows) cross_narrow<Width, 1>(c, a, i, {});
  }
}

template <class T>
void cross(Mat<T> c, Mat<T> a, Bytes ahead) {
  if (a.cols <= narrow_width && !a.row_major) {
    return with_constant<narrow_width>(
        a.cols, [&](auto width) { cross_narrow<width(), lanes<T>>(c, a, 0, ahead); });
  }
  if (own_blocks && a.row_major && a.cols >= lanes<T> && a.cols <= thin_cross_width) {
    return thin_cross(c, a, ahead);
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
