// Row weights and column totals of a tile.
#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

template <class T>
void scale_rows(Mat<T> tile, const T* __restrict factors) {
  const Index lines = tile.row_major ? tile.rows : tile.cols;
  const Index length = tile.row_major ? tile.cols : tile.rows;
  for (Index line = 0; line < lines; ++line) {
    T* __restrict z = tile.data + line * tile.stride;
    for (Index i = 0; i < length; ++i) {
      const T factor = factors[tile.row_major ? line : i];
      const T scaled = z[i] * factor;
      z[i] = factor == 0 ? 0 : scaled;
    }
  }
}

/// A sum of m equal terms drifts by about m / 10 roundings, which floats cannot afford for long.
template <class T>
constexpr Index longest_sum = sizeof(T) == 4 ? 32 : 512;

/// N sets of totals, held in registers.
template <class T, int N, bool Gaps>
struct Running {
  using L = Lanes<T, N>;
  L sum = L::Zero(), squares = L::Zero(), peak = L::Zero();
  L gaps = L::Zero(), seen_weight = L::Zero();

  template <class Root>
  EIGENPCA_INLINE void add(L z, const Root& root) {
    if constexpr (Gaps) {
      const auto present = z == z;  // NOLINT(misc-redundant-expression): false for NaN
      const L absent = present.select(L::Zero(), L::Ones());
      gaps += absent;
      seen_weight += (T(1) - absent) * (root * root);
      z = present.select(z, L::Zero());
    }
    sum += z * root;
    squares += z * z;
    peak = peak.max(z.abs());
  }

  /// Adds each set to a column of its own, from column j on.
  EIGENPCA_INLINE void spread(Totals out, Index j) const {
    at<N>(out.sum + j) += sum.template cast<double>();
    at<N>(out.squares + j) += squares.template cast<double>();
    at<N>(out.peak + j) = at<N>(out.peak + j).max(peak.template cast<double>());
    if constexpr (Gaps) {
      at<N>(out.gaps + j) += gaps.template cast<double>();
      at<N>(out.seen_weight + j) += seen_weight.template cast<double>();
    }
  }

  EIGENPCA_INLINE Running<T, 1, Gaps> folded() const {
    using One = Lanes<T, 1>;
    return {One(sum.sum()), One(squares.sum()), One(peak.maxCoeff()), One(gaps.sum()),
            One(seen_weight.sum())};
  }
};

/// The values to be summed are those of the tile.
template <class T>
struct Loaded {
  EIGENPCA_INLINE Loaded from_row(Index /*i*/) const { return {}; }

  template <int N, bool Across>
  EIGENPCA_INLINE auto strip(Index /*j*/) const {
    return [](Index /*i*/, T* z) -> Lanes<T, N> { return at<N>(z); };
  }
};

/// They are read from `raw` and put in the tile. A strip's constants stay in registers.
template <class S, class T, bool Strided>
struct Loading {
  Mat<S> raw;
  Affine<T> f;

  EIGENPCA_INLINE Loading from_row(Index i) const { return {raw.middle_rows(i, raw.rows - i), f}; }

  template <int N, bool Across>
  EIGENPCA_INLINE auto strip(Index j) const {
    using L = Lanes<T, N>;
    if (!Across && !Strided && j + 2 < raw.cols) {
      constexpr Index size = sizeof(S);
      ask_ahead(reinterpret_cast<const char*>(&raw(0, j)), raw.rows * size, raw.stride * size);
    }
    const auto of = [j](const T* values) {
      return Across ? L(at<N>(values + j)) : L(L::Constant(values[j]));
    };
    return [in = &raw(0, j), step = Across || Strided ? raw.stride : 1, unit = of(f.unit),
            shift = of(f.shift), gain = of(f.gain), bias = of(f.bias)](Index i, T* z) -> L {
      L x;
      if constexpr (Strided) {
        unrolled<N>([&](auto k) { x[k] = in[(i + k) * step]; });
      } else {
        x = at<N>(in + i * step).template cast<T>();
      }
      x = (x * unit - shift) * gain + bias;
      at<N>(z) = x;
      return x;
    };
  }
};

/// Row-major: columns from j on, N at a time, then fewer.
template <int N, bool Weighted, bool Gaps, class T, class Values>
EIGENPCA_FLATTEN void across(Mat<T> tile, const Values& values, const T* roots, Totals out,
                             Index j) {
  for (; j + N <= tile.cols; j += N) {
    Running<T, N, Gaps> running;
    const auto value = values.template strip<N, true>(j);
    T* z = tile.data + j;
    for (Index i = 0; i < tile.rows; ++i, z += tile.stride) {
      running.add(value(i, z), Weighted ? roots[i] : T(1));
    }
    running.spread(out, j);
  }
  if constexpr (N > 1) across<N / 2, Weighted, Gaps>(tile, values, roots, out, j);
}

/// Column-major: column j from row i on, N rows at a time, then one.
template <int N, bool Weighted, bool Gaps, class T, class Values>
EIGENPCA_FLATTEN void down(Mat<T> tile, const Values& values, const T* roots, Totals out, Index j,
                           Index i) {
  Running<T, N, Gaps> running;
  const auto value = values.template strip<N, false>(j);
  for (T* z = tile.data + j * tile.stride; i + N <= tile.rows; i += N) {
    if constexpr (Weighted) {
      running.add(value(i, z + i), at<N>(roots + i));
    } else {
      running.add(value(i, z + i), T(1));
    }
  }
  running.folded().spread(out, j);
  if constexpr (N > 1) {
    if (i < tile.rows) down<1, Weighted, Gaps>(tile, values, roots, out, j, i);
  }
}

template <bool Weighted, bool Gaps, class T, class Values>
void summarize_as(Mat<T> tile, const Values& values, const T* roots, Totals out) {
  constexpr int width = 2 * lanes<T>;
  for (Index i = 0; tile.row_major && i < tile.rows; i += longest_sum<T>) {
    const Index rows = tile.rows - i < longest_sum<T> ? tile.rows - i : longest_sum<T>;
    across<width, Weighted, Gaps>(tile.middle_rows(i, rows), values.from_row(i),
                                  Weighted ? roots + i : roots, out, 0);
  }
  for (Index j = 0; !tile.row_major && j < tile.cols; ++j)
    down<width, Weighted, Gaps>(tile, values, roots, out, j, 0);
}

template <class T>
void summarize(Mat<T> tile, const T* roots, Totals out) {
  using V = Loaded<T>;
  const auto with_gaps =
      roots != nullptr ? summarize_as<true, true, T, V> : summarize_as<false, true, T, V>;
  const auto without =
      roots != nullptr ? summarize_as<true, false, T, V> : summarize_as<false, false, T, V>;
  (out.gaps != nullptr ? with_gaps : without)(tile, {}, roots, out);
}

template <class S, class T>
void load_and_summarize(Mat<S> raw, Affine<T> affine, Mat<T> tile, Totals out) {
  if (raw.row_major == tile.row_major)
    return summarize_as<false, false, T>(tile, Loading<S, T, false>{raw, affine}, nullptr, out);
  for (Index j = 0; j < tile.cols; ++j)
    down<2 * lanes<T>, false, false, T>(tile, Loading<S, T, true>{raw, affine}, nullptr, out, j, 0);
}

template <class T>
void flush(Mat<T> part, Mat<double> sum) {
  for (Index j = 0; j < part.cols; ++j) {
    T* __restrict from = &part(0, j);
    double* __restrict to = &sum(0, j);
    for (Index i = 0; i < part.rows; ++i) {
      const double before = to[i];
      to[i] = before + from[i];
      from[i] = sizeof(T) == 4 ? 0 : static_cast<T>(from[i] - (to[i] - before));
    }
  }
}

template <class T>
void install(TileKernels<T>& table) {
  table.scale_rows = scale_rows<T>;
  table.summarize = summarize<T>;
  table.load_and_summarize = load_and_summarize<T, T>;
  table.load_floats_and_summarize = load_and_summarize<float, T>;
  table.flush = flush<T>;
}

}  // namespace

void install_summaries(Kernels& table) {
  install(table.f32);
  install(table.f64);
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
