// Reads a block of any type and layout into a tile, centring and scaling it on the way. Only the
// conversion of packed lines depends on the type: strides, masks and limits are steps around it.
#include <cstring>
#include <limits>

#include "base/scratch.hpp"
#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

enum class Bfloat16 : std::uint16_t {};
enum class Boolean : std::uint8_t {};
enum class Coded : std::uint8_t {};

/// A block that takes several steps is cut into patches of this many values, which stay in the
/// first cache.
constexpr Index patch_values = 1024;

template <class T>
constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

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
    return (static_cast<std::int32_t>(x) + 255) >> 8;  // a comparison here is not vectorised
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

/// A 64-bit integer as the exact sum of two doubles.
struct Parts {
  double high;
  double low;  ///< Its last 11 bits, with its sign.
};

// From 32-bit pieces, since before AVX-512 no longer ones are converted as vectors.
template <class X>
EIGENPCA_INLINE Parts parts_of(X x) {
  using Half = std::conditional_t<std::is_signed_v<X>, std::int32_t, std::uint32_t>;
  constexpr std::uint32_t low_span = 1U << 11U;
  const auto top = static_cast<std::uint32_t>(static_cast<std::uint64_t>(x) >> 32U);
  const auto bottom = static_cast<std::uint32_t>(x);
  const std::uint32_t borrow = std::is_signed_v<X> ? top >> 31U : 0;
  const auto middle = static_cast<std::int32_t>(bottom / low_span + borrow);
  const auto low = static_cast<std::int32_t>(bottom % low_span - borrow * low_span);
  return {static_cast<Half>(top) * 0x1p32 + static_cast<double>(middle) * low_span,
          static_cast<double>(low)};
}

/// x * unit - shift
template <class W, class X>
EIGENPCA_INLINE W centred(X x, W unit, W shift) {
  if constexpr (std::is_integral_v<X> && sizeof(X) == 8) {
    // A double holds 53 bits. The low ones join after the shift, so large integers lose nothing.
    const Parts parts = parts_of(x);
    return (parts.high * unit - shift) + parts.low * unit;
  } else {
    return static_cast<W>(x) * unit - shift;
  }
}

/// One of Affine's arrays, as a line of a tile sees it: a value for each place if the line runs
/// `Along` a row, and otherwise the one value of the line's column.
template <bool Along, class T>
class Constants {
 public:
  EIGENPCA_INLINE Constants(const T* values, Index line)
      : values_(values), own_(Along ? 0 : values[line]) {}
  EIGENPCA_INLINE T operator[](Index i) const { return Along ? values_[i] : own_; }

 private:
  const T* values_;
  T own_;
};

/// Lines of a tile: parts of its rows or of its columns.
template <class T>
struct Patch {
  T* data;
  Index lines;
  Index count;
  Index stride;
};

/// What a Patch is read from: packed lines, in this machine's byte order.
struct Packed {
  const char* data;
  Index stride;
  Index lines_left;  ///< Those of later patches too, which may be asked for ahead.
  double gap;
  const float* codes;
};

/// It gives z if `Linear`; otherwise it stops at y, with NaN for a gap.
template <bool Linear, bool Along, class S, class T>
EIGENPCA_FLATTEN void convert(const Packed from, const Affine<T> f, const Patch<T> patch) {
  using W = Working<S, T>;
  constexpr Index size = sizeof(S);
  const W gap = static_cast<W>(from.gap) == from.gap ? static_cast<W>(from.gap) : not_a_number<W>;
  for (Index line = 0; line < patch.lines; ++line) {
    const char* in = from.data + line * from.stride;
    T* out = patch.data + line * patch.stride;
    if (line + 2 < from.lines_left) ask_ahead(in, patch.count * size, from.stride);
    // Runs of a few cache lines are over so soon that they must be asked for much earlier.
    constexpr Index short_run = 256;
    constexpr Index far_ahead = 12;
    if (patch.count * size < short_run && from.stride > short_run &&
        line + far_ahead < from.lines_left) {
      for (Index b = 0; b < patch.count * size + 63; b += 64)
        prefetch(in + far_ahead * from.stride + b);
    }
    const Constants<Along, T> unit(f.unit, line), shift(f.shift, line), gain(f.gain, line),
        bias(f.bias, line);
    const auto value = [&](Index i, auto x) {
      const auto y = static_cast<T>(centred<W>(x, unit[i], shift[i]));
      if constexpr (Linear) return y * gain[i] + bias[i];
      return static_cast<W>(x) == gap ? not_a_number<T> : y;
    };
    Index i = 0;
    if constexpr (std::is_same_v<S, Eigen::half>) {
      // Compilers do not vectorise this conversion; Eigen does.
      for (constexpr int step = 16; i + step <= patch.count; i += step) {
        const Lanes<float, step> x = fetch<Lanes<S, step>>(in + i * size).template cast<float>();
        EIGENPCA_IVDEP
        EIGENPCA_UNROLL(1)
        for (int k = 0; k < step; ++k) out[i + k] = value(i + k, x[k]);
      }
    }
    EIGENPCA_IVDEP
    for (; i < patch.count; ++i) out[i] = value(i, decode(fetch<S>(in + i * size), from.codes));
  }
}

/// Takes a patch from y to z.
template <bool Fill, bool Clip, bool Along, class T>
void finish(const Affine<T> f, const Patch<T> patch) {
  for (Index line = 0; line < patch.lines; ++line) {
    using Of = Constants<Along, T>;
    const Of unit(f.unit, line), gain(f.gain, line), bias(f.bias, line);
    const Of fill(Fill ? f.fill : f.unit, line), low(Clip ? f.low : f.unit, line),
        high(Clip ? f.high : f.unit, line);
    T* values = patch.data + line * patch.stride;
    EIGENPCA_IVDEP
    for (Index i = 0; i < patch.count; ++i) {
      T y = values[i];
      if constexpr (Fill) {
        // A zero unit has made NaN of an infinity, and zero of any other value.
        const T given = fill[i];
        const T stand_in = unit[i] == 0 ? 0 : given;
        y = is_nan(y) ? stand_in : y;
      }
      if constexpr (Clip) {
        const T raised = y < low[i] ? low[i] : y;
        const T clamped = raised > high[i] ? high[i] : raised;
        y = y * 0 == 0 ? clamped : y;  // infinity stays, to be noticed
      }
      values[i] = y * gain[i] + bias[i];
    }
  }
}

template <bool Along, class T>
auto finisher_for(const Affine<T>& f) {
  if (f.low == nullptr)
    return f.fill != nullptr ? finish<true, false, Along, T> : finish<false, false, Along, T>;
  return f.fill != nullptr ? finish<true, true, Along, T> : finish<false, true, Along, T>;
}

/// Makes NaN of the values whose byte in the mask is not zero.
template <class T>
void hide(const char* mask, Index stride, Index step, const Patch<T> patch) {
  for (Index line = 0; line < patch.lines; ++line) {
    const char* __restrict flags = mask + line * stride;
    T* __restrict y = patch.data + line * patch.stride;
    if (step == 1) {
      for (Index i = 0; i < patch.count; ++i) y[i] = flags[i] != 0 ? not_a_number<T> : y[i];
    } else {
      for (Index i = 0; i < patch.count; ++i) y[i] = flags[i * step] != 0 ? not_a_number<T> : y[i];
    }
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
  using Convert = void (*)(Packed, Affine<T>, Patch<T>);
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
  const Index width = (packed && linear) || length < patch_values ? length : patch_values;
  const Index height = packed && linear ? lines : patch_values / width;
  char* copy = packed ? nullptr : static_cast<char*>(kernel_scratch());
  for (Index line = 0; line < lines; line += height) {
    for (Index i = 0; i < length; i += width) {
      const Patch<T> patch{tile.data + line * tile.stride + i,
                           lines - line < height ? lines - line : height,
                           length - i < width ? length - i : width, tile.stride};
      Packed from{static_cast<const char*>(x.data) + line * stride + i * step, stride, lines - line,
                  gap, x.codes};
      if (!packed) {
        const Index bytes = patch.count * reader.size;
        for (Index k = 0; k < patch.lines; ++k)
          reader.pack(from.data + k * stride, step, x.swapped, patch.count, copy + k * bytes);
        from = {copy, bytes, 0, gap, x.codes};
      }
      const Affine<T> f = affine.from(Along ? i : line);
      (linear ? reader.to_z : reader.to_y)(from, f, patch);
      if (mask != nullptr)
        hide(mask + line * mask_stride + i * mask_step, mask_stride, mask_step, patch);
      if (!linear) finisher_for<Along>(f)(f, patch);
    }
  }
}

/// Packed rows of a few values into a column-major tile. The fixed width lets it be vectorised.
template <int Width, class S, class T>
EIGENPCA_NOINLINE void load_narrow(const char* __restrict in, Index rows, const Affine<T> f,
                                   T* __restrict out, Index stride) {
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
  if (x.rows == 0 || x.cols == 0) return;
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
