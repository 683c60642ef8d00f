// Dense products: Eigen's, and fixed-size code where there are only a few columns.
#include "kernels/isa/common.hpp"
#include "kernels/isa/dots.hpp"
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
  if (own_blocks && a.cols > 0 && a.cols <= thin_width && c.rows > 1 && c.cols > thin_width &&
      c.row_major && b.row_major) {
    // The short side is the inner one, so writing c is much of the work: do it along its rows.
    const Index whole = c.cols / lanes<T> * lanes<T>;
    thin_multiply(c.middle_cols(0, whole), a, b.middle_cols(0, whole), update, ahead);
    const Index rest = c.cols - whole;
    if (rest > 0)
      thin_multiply(c.middle_cols(whole, rest), a, b.middle_cols(whole, rest), update, {});
    return;
  }
  const bool tall = c.rows >= c.cols;
  // A deep operand that is read across its layout repays Eigen's copy sooner.
  const bool across = a.cols > thin_width && (tall ? !a.row_major : b.row_major);
  const Index most = across && 10 * lanes<T> < thin_width ? 10 * lanes<T> : thin_width;
  if (own_blocks && a.cols > 0 && c.rows > 1 && c.cols > 1 && (tall ? c.cols : c.rows) <= most) {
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

template <class T>
void cross(Mat<T> c, Mat<T> a, Bytes ahead) {
  if (a.cols <= narrow_width && !a.row_major) return narrow_cross(c, a, ahead);
  if (own_blocks && !a.row_major && a.cols <= thin_cross_width) return dot_cross(c, a);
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
