// Sparse rows times dense panels, and times themselves. All sums are long ones: see LongSums.
#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

/// Moves `low` into `high`. What a sum of doubles cannot take stays behind (Kahan).
template <class T>
EIGENPCA_INLINE void carry(double& high, T& low) {
  const double sum = high + low;
  low = std::is_same_v<T, double> ? static_cast<T>(low - (sum - high)) : 0;
  high = sum;
}

template <class T>
EIGENPCA_INLINE void carry(double* __restrict high, T* __restrict low, Index count) {
  for (Index i = 0; i < count; ++i) carry(high[i], low[i]);
}

/// The same for a row of a panel.
template <int Width, class T>
EIGENPCA_INLINE void carry_row(double* high, T* low) {
  const Lanes<double, Width> before = at<Width>(high);
  at<Width>(high) = before + at<Width>(low).template cast<double>();
  if constexpr (std::is_same_v<T, double>) {
    at<Width>(low) -= at<Width>(high) - before;
  } else {
    at<Width>(low).setZero();
  }
}

/// Some entries times their rows of the panel, added to `start`.
template <int Width, class S, class T>
EIGENPCA_INLINE void add_terms(const std::int32_t* columns, const S* values, Index count,
                               const T* in, T* start) {
  using Row = Lanes<T, Width>;
  // At least four independent registers hide the latency of the additions.
  constexpr int registers = Width / lanes<T>;
  constexpr int chains = registers >= 4 ? 1 : registers >= 2 ? 2 : 4;
  Row sums[chains];
  unrolled<chains>([&](auto c) { sums[c] = c == 0 ? Row(at<Width>(start)) : Row(Row::Zero()); });
  const auto add = [&](Row& sum, Index e) {
    sum += static_cast<T>(values[e]) * at<Width>(in + Index{columns[e]} * Width);
  };
  Index e = 0;
  for (; e + chains <= count; e += chains) unrolled<chains>([&](auto c) { add(sums[c], e + c); });
  for (; e < count; ++e) add(sums[0], e);
  unrolled<chains>([&](auto c) {
    if (c > 0) sums[0] += sums[c];
  });
  at<Width>(start) = sums[0];
}

template <int Width, class S, class T>
EIGENPCA_FLATTEN void gather_as(Csr x, Index count, const T* in, double* out) {
  const S* values = static_cast<const S*>(x.values);
  for (Index i = 0; i < count; ++i, out += Width) {
    Lanes<T, Width> low = Lanes<T, Width>::Zero();
    at<Width>(out).setZero();
    for (Index e = x.starts[i], end = x.starts[i + 1]; e < end; e += carry_interval) {
      const Index terms = end - e < carry_interval ? end - e : carry_interval;
      add_terms<Width>(x.columns + e, values + e, terms, in, low.data());
      carry_row<Width>(out, low.data());
    }
  }
}

// The high sums are seldom in cache, so their carries wait for the end of a batch of entries.
template <int Width, class S, class T>
EIGENPCA_FLATTEN void scatter_as(Csr x, Index count, const T* in, LongSums<T> out) {
  constexpr Index batch = 256;
  const S* values = static_cast<const S*>(x.values);
  for (Index i = 0; i < count; ++i) {
    const Lanes<T, Width> row = at<Width>(in + i * Width);
    for (Index e = x.starts[i], last = x.starts[i + 1]; e < last;) {
      Index due[batch];
      Index carries = 0;
      for (const Index end = last - e < batch ? last : e + batch; e < end; ++e) {
        const Index j = x.columns[e];
        at<Width>(out.low + j * Width) += static_cast<T>(values[e]) * row;
        if (++out.terms[j] % carry_interval != 0) continue;
        due[carries++] = j;
        for (Index c = 0; c < Width; c += line_width<double>)
          prefetch_to_write(out.high + j * Width + c);
      }
      for (Index k = 0; k < carries; ++k) {
        const Index j = due[k];
        if (out.terms[j] == carry_interval) at<Width>(out.high + j * Width).setZero();
        carry_row<Width>(out.high + j * Width, out.low + j * Width);
        out.terms[j] = carry_interval;
      }
    }
  }
}

template <class T>
void gather(Csr x, Index count, Index width, const T* in, double* out) {
  with_constant<panel_lines>(width / line_width<T>, [&](auto lines) {
    constexpr int fixed = decltype(lines)::value * line_width<T>;
    (x.single ? gather_as<fixed, float, T> : gather_as<fixed, double, T>)(x, count, in, out);
  });
}

template <class T>
void scatter(Csr x, Index count, Index width, const T* in, LongSums<T> out) {
  with_constant<panel_lines>(width / line_width<T>, [&](auto lines) {
    constexpr int fixed = decltype(lines)::value * line_width<T>;
    (x.single ? scatter_as<fixed, float, T> : scatter_as<fixed, double, T>)(x, count, in, out);
  });
}

/// A tail this many times shorter than the column of sums is carried term by term, since a carry
/// of the whole column after every `carry_interval` such tails would cost more.
constexpr Index short_tail = 128;

/// How many tails ahead to ask for memory. The CPU cannot guess where the next ones start.
constexpr Index tails_ahead = 3;

// One column of Gustavson's product. Its sums stay in the first cache while the tails pass.
void add_tails(Csr x, const Tail* tails, Index count, Index col, Index cols, LongSums<double> out) {
  const auto* values = static_cast<const double*>(x.values);
  const std::int32_t* columns = x.columns;
  for (Index t = 0; t < count; ++t) {
    if (t + tails_ahead < count) {
      const Index next = tails[t + tails_ahead].first;
      prefetch(columns + next);
      prefetch(values + next);
      prefetch(values + next + line_width<double>);
    }
    const Index first = tails[t].first;
    const Index end = tails[t].end;
    const double factor = values[first];
    if ((end - first) * short_tail < cols - col) {
      for (Index e = first; e < end; ++e) {
        const Index j = columns[e] - col;
        out.low[j] += factor * values[e];
        carry(out.high[j], out.low[j]);
      }
      continue;
    }
    double* low = out.low - col;
    EIGENPCA_UNROLL(4)
    for (Index e = first; e < end; ++e) low[columns[e]] += factor * values[e];
    if (++*out.terms % carry_interval == 0) carry(out.high, out.low, cols - col);
  }
}

}  // namespace

void install_sparse(Kernels& table) {
  table.f32.gather = gather<float>;
  table.f64.gather = gather<double>;
  table.f32.scatter = scatter<float>;
  table.f64.scatter = scatter<double>;
  table.add_tails = add_tails;
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
