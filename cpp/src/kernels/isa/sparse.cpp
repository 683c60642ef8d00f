// Sparse rows times dense panels. Each stored value meets one cache line of the panel.
#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

template <class S, class T>
EIGENPCA_FLATTEN void gather_as(Csr x, Index count, const T* in, T* out) {
  constexpr Index width = panel_width<T>;
  using Line = Lanes<T, width>;
  const S* values = static_cast<const S*>(x.values);
  const auto term = [&](Index e) -> Line {
    return static_cast<T>(values[e]) * at<width>(in + x.columns[e] * width);
  };
  for (Index i = 0; i < count; ++i) {
    // Four independent sums hide the latency of the additions.
    Line sums[4] = {Line::Zero(), Line::Zero(), Line::Zero(), Line::Zero()};
    Index e = x.starts[i];
    const Index end = x.starts[i + 1];
    for (; e + 4 <= end; e += 4) {
      EIGENPCA_UNROLL(4)
      for (int k = 0; k < 4; ++k) sums[k] += term(e + k);
    }
    for (; e < end; ++e) sums[0] += term(e);
    at<width>(out + i * width) = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
}

template <class S, class T>
EIGENPCA_FLATTEN void scatter_as(Csr x, Index count, const T* in, T* out) {
  constexpr Index width = panel_width<T>;
  const S* values = static_cast<const S*>(x.values);
  for (Index i = 0; i < count; ++i) {
    const Lanes<T, width> line = at<width>(in + i * width);
    for (Index e = x.starts[i], end = x.starts[i + 1]; e < end; ++e) {
      at<width>(out + x.columns[e] * width) += static_cast<T>(values[e]) * line;
    }
  }
}

template <class T>
void install(TileKernels<T>& table) {
  table.gather = [](Csr x, Index count, const T* in, T* out) {
    (x.single ? gather_as<float, T> : gather_as<double, T>)(x, count, in, out);
  };
  table.scatter = [](Csr x, Index count, const T* in, T* out) {
    (x.single ? scatter_as<float, T> : scatter_as<double, T>)(x, count, in, out);
  };
}

}  // namespace

void install_sparse(Kernels& table) {
  install(table.f32);
  install(table.f64);
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
