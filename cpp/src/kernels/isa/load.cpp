// Reads a block of any type and layout into a tile, centring and scaling it on the way. Only the
// conversion of a packed run depends on the type: strides, masks and limits are steps around it.
#include <cstring>
#include <limits>

#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

enum class Bfloat16 : std::uint16_t {};
enum class Boolean : std::uint8_t {};
enum class Coded : std::uint8_t {};

/// A line that takes several steps is cut into runs of this length, which stay in the first cache.
constexpr Index run_length = 512;

template <class T>
constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();
template <class T>
constexpr T infinity = std::numeric_limits<T>::infinity();

template <class S>
EIGENPCA_INLINE S fetch(const void* from) {
  S value;
  std::memcpy(static_cast<void*>(&value), from, sizeof(S));
  return value;
}

/// The number that a stored value stands for.
template <class S>
EIGENPCA_INLINE auto decode(S x, [[maybe_unused]] const float* codes) {
  if constexpr (std::is_same_v<S, Bfloat16>) {
    const std::uint32_t bits = static_cast<std::uint32_t>(x) << 16U;
    return fetch<float>(&bits);
  } else if constexpr (std::is_same_v<S, Boolean>) {
    return static_cast<std::uint8_t>(static_cast<std::uint8_t>(x) != 0);
  } else if constexpr (std::is_same_v<S, Coded>) {
    return codes[static_cast<std::uint8_t>(x)];
  } else if constexpr (std::is_same_v<S, Eigen::half>) {
    return static_cast<float>(x);
  } else {
    return x;
  }
}

/// T, or double if float would round an S before its shift is taken off.
template <class S, class T>
using Working = std::conditional_t<sizeof(S) <= 2 || std::is_same_v<S, float>, T, double>;

/// x * unit - shift
template <class W, class X>
EIGENPCA_INLINE W centred(X x, W unit, W shift) {
  if constexpr (std::is_integral_v<X> && sizeof(X) == 8) {
    // A double holds 53 bits. The low ones join after the shift, so large integers lose nothing.
    const X low = x % 2048;
    return (static_cast<W>(x - low) * unit - shift) + static_cast<W>(low) * unit;
  } else {
    return static_cast<W>(x) * unit - shift;
  }
}

/// Packed values, in this machine's byte order.
struct Run {
  const char* data;
  Index count;
  double gap;
  const float* codes;
};

/// Part of a row (if `Along`, since the column changes along it) or of a column. It gives z if
/// `Linear`; otherwise it stops at y, with NaN for a gap.
template <bool Linear, bool Along, class S, class T>
void convert(const Run& run, const Affine<T>& affine, T* __restrict out) {
  using W = Working<S, T>;
  constexpr Index size = sizeof(S);
  const Affine<T> f = affine;
  const char* __restrict in = run.data;
  const Index count = run.count;
  const float* codes = run.codes;
  const W gap = static_cast<W>(run.gap) == run.gap ? static_cast<W>(run.gap) : not_a_number<W>;
  const auto put = [&](Index i, auto x) {
    const Index j = Along ? i : 0;
    const auto y = static_cast<T>(centred<W>(x, f.unit[j], f.shift[j]));
    if constexpr (Linear) return y * f.gain[j] + f.bias[j];
    return static_cast<W>(x) == gap ? not_a_number<T> : y;
  };
  Index i = 0;
  if constexpr (std::is_same_v<S, Eigen::half>) {
    // Compilers do not vectorise this conversion; Eigen does.
    for (constexpr int step = 16; i + step <= count; i += step) {
      const Lanes<float, step> x = fetch<Lanes<S, step>>(in + i * size).template cast<float>();
      EIGENPCA_IVDEP
      for (int k = 0; k < step; ++k) out[i + k] = put(i + k, x[k]);
    }
  }
  EIGENPCA_IVDEP
  for (; i < count; ++i) out[i] = put(i, decode(fetch<S>(in + i * size), codes));
}

/// Takes a run from y to z.
template <bool Fill, bool Clip, bool Along, class T>
void finish(Index count, const Affine<T> f, T* __restrict line) {
  for (Index i = 0; i < count; ++i) {
    const Index j = Along ? i : 0;
    T y = line[i];
    if constexpr (Fill) {
      const T fill = f.fill[j];
      y = is_nan(y) ? fill : y;
      y = f.unit[j] == 0 ? 0 : y;
    }
    if constexpr (Clip) {
      const T low = f.low[j];
      const T high = f.high[j];
      const T raised = y < low ? low : y;
      const T clamped = raised > high ? high : raised;
      y = ((y == infinity<T>) | (y == -infinity<T>)) ? y : clamped;
    }
    line[i] = y * f.gain[j] + f.bias[j];
  }
}

template <bool Along, class T>
void finish(Index count, const Affine<T>& f, T* line) {
  if (f.low == nullptr) {
    (f.fill != nullptr ? finish<true, false, Along, T> : finish<false, false, Along, T>)(count, f,
                                                                                         line);
  } else {
    (f.fill != nullptr ? finish<true, true, Along, T> : finish<false, true, Along, T>)(count, f,
                                                                                       line);
  }
}

template <class T>
void hide(const char* __restrict mask, Index step, Index count, T* __restrict line) {
  if (step == 1) {
    for (Index i = 0; i < count; ++i) line[i] = mask[i] != 0 ? not_a_number<T> : line[i];
  } else {
    for (Index i = 0; i < count; ++i) line[i] = mask[i * step] != 0 ? not_a_number<T> : line[i];
  }
}

template <Index Size>
void pack(const char* __restrict in, Index step, bool swapped, Index count, char* __restrict out) {
  for (Index i = 0; i < count && !swapped; ++i) std::memcpy(out + i * Size, in + i * step, Size);
  for (Index i = 0; i < count && swapped; ++i) {
    for (Index b = 0; b < Size; ++b) out[i * Size + b] = in[i * step + Size - 1 - b];
  }
}

/// The steps that depend on the stored type.
template <class T>
struct Reader {
  using Convert = void (*)(const Run&, const Affine<T>&, T*);
  Index size;
  void (*pack)(const char*, Index, bool, Index, char*);
  Convert to_z;
  Convert to_y;
};

template <bool Along, class T, class... S>
constexpr Reader<T> readers_of[] = {
    {sizeof(S), pack<sizeof(S)>, convert<true, Along, S, T>, convert<false, Along, S, T>}...};

/// The types are in the order of Type.
template <bool Along, class T>
const Reader<T>& reader_for(Type type) {
  return readers_of<Along, T, double, float, Eigen::half, std::int8_t, std::int16_t, std::int32_t,
                    std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t,
                    Bfloat16, Boolean, Coded>[static_cast<int>(type)];
}

bool marks_gaps(const DenseView& x, double gap) { return x.mask.data != nullptr || !is_nan(gap); }

/// Fills a tile by rows (if `Along`) or by columns.
template <bool Along, class T>
void load_lines(const DenseView& x, double gap, const Affine<T>& affine, Mat<T> tile) {
  const Reader<T>& reader = reader_for<Along, T>(x.type);
  const Index lines = Along ? x.rows : x.cols;
  const Index length = Along ? x.cols : x.rows;
  const Index stride = Along ? x.row_stride : x.col_stride;
  const Index step = Along ? x.col_stride : x.row_stride;
  const Index mask_stride = Along ? x.mask.row_stride : x.mask.col_stride;
  const Index mask_step = Along ? x.mask.col_stride : x.mask.row_stride;
  const char* mask = static_cast<const char*>(x.mask.data);
  const bool packed = step == reader.size && !x.swapped;
  const bool linear = affine.is_linear() && !marks_gaps(x, gap);
  const Index most = packed && linear ? length : run_length;
  alignas(64) char copy[run_length * sizeof(double)];
  for (Index line = 0; line < lines; ++line) {
    const char* in = static_cast<const char*>(x.data) + line * stride;
    if (line + 2 < lines) ask_ahead(in, length * step, stride);
    for (Index i = 0; i < length; i += most) {
      const Run run{packed ? in + i * step : copy, length - i < most ? length - i : most, gap,
                    x.codes};
      const Affine<T> f = affine.from(Along ? i : line);
      T* out = tile.data + line * tile.stride + i;
      if (!packed) reader.pack(in + i * step, step, x.swapped, run.count, copy);
      (linear ? reader.to_z : reader.to_y)(run, f, out);
      if (mask != nullptr)
        hide(mask + line * mask_stride + i * mask_step, mask_step, run.count, out);
      if (!linear) finish<Along>(run.count, f, out);
    }
  }
}

/// Packed rows of a few values into a column-major tile. The fixed width lets it be vectorised.
template <int Width, class S, class T>
void load_narrow(const char* __restrict in, Index rows, const Affine<T> f, T* __restrict out,
                 Index stride) {
  constexpr Index size = sizeof(S);
  EIGENPCA_IVDEP
  for (Index i = 0; i < rows; ++i) {
    for (int j = 0; j < Width; ++j) {
      const S x = fetch<S>(in + (i * Width + j) * size);
      const auto y = static_cast<T>(centred<Working<S, T>>(x, f.unit[j], f.shift[j]));
      out[j * stride + i] = y * f.gain[j] + f.bias[j];
    }
  }
}

/// Returns whether the block was such rows.
template <class S, class T>
bool load_if_narrow(const DenseView& x, const Affine<T>& f, Mat<T> tile) {
  constexpr Index size = sizeof(S);
  if (x.cols > narrow_width || x.col_stride != size || x.row_stride != x.cols * size || x.swapped)
    return false;
  with_constant<narrow_width>(x.cols, [&](auto width) {
    load_narrow<width(), S>(static_cast<const char*>(x.data), x.rows, f, tile.data, tile.stride);
  });
  return true;
}

template <class T>
void load(const DenseView& x, double gap, Affine<T> f, Mat<T> tile) {
  if (tile.row_major) return load_lines<true>(x, gap, f, tile);
  if (f.is_linear() && !marks_gaps(x, gap)) {
    if (x.type == Type::float64 && load_if_narrow<double>(x, f, tile)) return;
    if (x.type == Type::float32 && load_if_narrow<float>(x, f, tile)) return;
  }
  load_lines<false>(x, gap, f, tile);
}

}  // namespace

void install_load(Kernels& table) {
  table.f32.load = load<float>;
  table.f64.load = load<double>;
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
