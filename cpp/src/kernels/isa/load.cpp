// Reads a block of any type and layout into a tile, centring and scaling it on the way.
#include <cstring>

#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

template <class S>
EIGENPCA_INLINE S fetch(const char* from, bool swapped = false) {
  char bytes[sizeof(S)];
  if (swapped) {
    for (std::size_t b = 0; b < sizeof(S); ++b) bytes[b] = from[sizeof(S) - 1 - b];
    from = bytes;
  }
  S value;
  std::memcpy(static_cast<void*>(&value), from, sizeof(S));
  return value;
}

template <bool Fill, class T, class S>
EIGENPCA_INLINE T apply(S x, const Affine<T>& f, Index j) {
  T y;
  if constexpr (std::is_integral_v<S> && sizeof(S) == 8) {
    // A double holds 53 bits. The low ones join after the shift, so large integers lose nothing.
    const S low = x % 2048;
    y = (static_cast<T>(x - low) * f.unit[j] - f.shift[j]) + static_cast<T>(low) * f.unit[j];
  } else {
    y = static_cast<T>(x) * f.unit[j] - f.shift[j];
  }
  if constexpr (Fill) {
    const T fill = f.fill[j];
    y = is_nan(y) ? fill : y;
  }
  return y * f.gain[j] + f.bias[j];
}

/// One row (if `Along`, since the column changes along it) or one column of a tile.
template <bool Fill, bool Along, class S, class T>
void load_line(const char* __restrict in, Index step, bool swapped, Index count, const Affine<T> f,
               T* __restrict out) {
  constexpr Index size = sizeof(S);
  if (swapped || step != size) {
    for (Index i = 0; i < count; ++i) {
      out[i] = apply<Fill>(fetch<S>(in + i * step, swapped), f, Along ? i : 0);
    }
    return;
  }
  Index i = 0;
  if constexpr (std::is_same_v<S, Eigen::half>) {
    // Compilers do not vectorise this conversion; Eigen does.
    for (constexpr int run = 16; i + run <= count; i += run) {
      const Lanes<float, run> x = fetch<Lanes<S, run>>(in + i * size).template cast<float>();
      for (int k = 0; k < run; ++k) out[i + k] = apply<Fill>(x[k], f, Along ? i + k : 0);
    }
  }
  for (; i < count; ++i) out[i] = apply<Fill>(fetch<S>(in + i * size), f, Along ? i : 0);
}

/// Packed rows of a few values into a column-major tile. The fixed width lets it be vectorised.
template <int Width, class S, class T>
void load_narrow(const char* __restrict in, Index rows, const Affine<T> f, T* __restrict out,
                 Index stride) {
  constexpr Index size = sizeof(S);
  EIGENPCA_IVDEP
  for (Index i = 0; i < rows; ++i) {
    for (int j = 0; j < Width; ++j) {
      out[j * stride + i] = apply<false>(fetch<S>(in + (i * Width + j) * size), f, j);
    }
  }
}

template <bool Fill, class S, class T>
void load_block(const DenseView& x, Affine<T> f, Mat<T> tile) {
  const char* in = static_cast<const char*>(x.data);
  if (tile.row_major) {
    for (Index i = 0; i < x.rows; ++i) {
      if (i + 2 < x.rows) ask_ahead(in + i * x.row_stride, x.cols * x.col_stride, x.row_stride);
      load_line<Fill, true, S>(in + i * x.row_stride, x.col_stride, x.swapped, x.cols, f,
                               &tile(i, 0));
    }
    return;
  }
  if constexpr (!Fill && std::is_floating_point_v<S>) {
    constexpr Index size = sizeof(S);
    if (x.cols <= narrow_width && x.col_stride == size && x.row_stride == x.cols * size &&
        !x.swapped) {
      return with_constant<narrow_width>(x.cols, [&](auto width) {
        load_narrow<width(), S>(in, x.rows, f, tile.data, tile.stride);
      });
    }
  }
  for (Index j = 0; j < x.cols; ++j) {
    if (j + 2 < x.cols) ask_ahead(in + j * x.col_stride, x.rows * x.row_stride, x.col_stride);
    load_line<Fill, false, S>(in + j * x.col_stride, x.row_stride, x.swapped, x.rows, f.from(j),
                              &tile(0, j));
  }
}

template <class S, class T>
void load_type(const DenseView& x, Affine<T> f, Mat<T> tile) {
  if constexpr (!std::is_integral_v<S>) {
    if (f.fill != nullptr) return load_block<true, S>(x, f, tile);
  }
  load_block<false, S>(x, f, tile);
}

template <class T>
void load(const DenseView& x, Affine<T> f, Mat<T> tile) {
  using Load = void (*)(const DenseView&, Affine<T>, Mat<T>);
  static constexpr Load by_type[] = {
      load_type<double>,        load_type<float>,        load_type<Eigen::half>,
      load_type<std::int8_t>,   load_type<std::int16_t>, load_type<std::int32_t>,
      load_type<std::int64_t>,  load_type<std::uint8_t>, load_type<std::uint16_t>,
      load_type<std::uint32_t>, load_type<std::uint64_t>};
  by_type[static_cast<int>(x.type)](x, f, tile);
}

}  // namespace

void install_load(Kernels& table) {
  table.f32.load = load<float>;
  table.f64.load = load<double>;
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
