// Products with one short side, in fixed-size blocks that stay in registers.
//
// Eigen's general product first copies both operands into its own layout. That pays when each value
// is used hundreds of times, but against a few vectors the copy takes as long as the arithmetic.
// Here the large operand is read where it lies, in either layout.
#pragma once

#include "base/scratch.hpp"
#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {

/// Asks for memory a little at each step of a product, so that reading it overlaps the arithmetic.
/// Larger bursts would be dropped.
struct Prefetcher {
  Prefetcher(Bytes ahead, const void* cached, Index steps)
      : next(reinterpret_cast<std::uintptr_t>(ahead.size > 0 ? ahead.data : cached)),
        stride(ahead.size / steps < 64 ? (ahead.size + steps - 1) / steps : 64) {}
  EIGENPCA_INLINE void ask() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may run past the end, as no pointer may
    prefetch(reinterpret_cast<const void*>(next));
    next += stride;
  }
  std::uintptr_t next;
  std::uintptr_t stride;
};

/// c (+)= a * b for up to Rows rows of c, and Vectors registers' worth of columns. b is row-major,
/// and its rows can be read to that width even if c is narrower.
template <int Vectors, int Rows, class T>
EIGENPCA_FLATTEN EIGENPCA_NOINLINE void thin_block(const Mat<T>& c, const Mat<T>& a,
                                                   const Mat<T>& b, Index first, Update update,
                                                   Prefetcher& ahead) {
  constexpr int lane = lanes<T>;
  constexpr int width = Vectors * lane;
  const Index count = c.rows - first < Rows ? c.rows - first : Rows;
  const Index down = a.row_major ? a.stride : 1;
  const Index step = a.row_major ? 1 : a.stride;
  T* const corner = &c(first, 0);
  const Index out_down = c.row_major ? c.stride : 1;
  const Index out_across = c.row_major ? 1 : c.stride;
  const T* rows[Rows];
  // One object for each register, or the compiler keeps them in memory.
  Lanes<T, lane> sums[Rows][Vectors];
  unrolled<Rows>([&](auto r) {
    rows[r] = a.data + (first + (r < count ? r : 0)) * down;
    prefetch_to_write(corner + (r < count ? r : 0) * out_down);
    unrolled<Vectors>([&](auto v) { sums[r][v].setZero(); });
  });
  const T* right = b.data;
  // With nothing else to fetch, it fetches for a later block, whose values lie too far apart for
  // the CPU to foresee.
  const bool later_block = ahead.stride == 0 && !a.row_major;
  Prefetcher asking = ahead;
  if (later_block) {
    asking.next = reinterpret_cast<std::uintptr_t>(rows[0]) + 128;
    asking.stride = a.stride * sizeof(T);
  }
  EIGENPCA_UNROLL(2)
  for (Index k = 0, end = a.cols * step; k != end; k += step, right += b.stride) {
    asking.ask();
    Lanes<T, lane> line[Vectors];
    unrolled<Vectors>([&](auto v) { line[v] = at<lane>(right + v * lane); });
    unrolled<Rows>([&](auto r) {
      const T value = rows[r][k];
      unrolled<Vectors>([&](auto v) { sums[r][v] += value * line[v]; });
    });
  }
  if (!later_block) ahead = asking;
  const T sign = update == Update::subtract ? -1 : 1;
  const bool whole = count == Rows && c.row_major && c.cols == width;
  T results[Rows * width];
  const auto put = [&](T* out, Index stride, bool add) {
    unrolled<Rows>([&](auto r) {
      unrolled<Vectors>([&](auto v) {
        auto part = at<lane>(out + r * stride + v * lane);
        if (add) {
          part += sign * sums[r][v];
        } else {
          part = sign * sums[r][v];
        }
      });
    });
  };
  if (whole && update != Update::set) return put(corner, out_down, true);
  put(whole ? corner : results, whole ? out_down : width, false);
  for (Index r = 0; r < count && !whole; ++r) {
    T* out = corner + r * out_down;
    for (Index j = 0; j < c.cols; ++j) {
      out[j * out_across] =
          results[r * width + j] + (update == Update::set ? 0 : out[j * out_across]);
    }
  }
}

/// The same for all rows of c, which is at most three registers wide.
template <class T>
void thin_panel(const Mat<T>& c, const Mat<T>& a, const Mat<T>& b, Update update,
                Prefetcher& ahead) {
  with_constant<3>((c.cols + lanes<T> - 1) / lanes<T>, [&](auto vectors) {
    // Twelve sums, or eight narrow ones, fill the registers and hide the multiplier's latency.
    constexpr int rows = vectors() == 1 ? 8 : 12 / vectors();
    Index i = 0;
    for (; c.rows - i > 4; i += rows) thin_block<vectors(), rows>(c, a, b, i, update, ahead);
    if (i < c.rows) thin_block<vectors(), 4>(c, a, b, i, update, ahead);
  });
}

/// c (+)= a * b, where b has at most thin_width columns, or rows of whole registers.
template <class T>
void thin_multiply(Mat<T> c, Mat<T> a, Mat<T> b, Update update, Bytes next) {
  constexpr Index lane = lanes<T>;
  constexpr Index room = scratch_bytes / sizeof(T);
  const Index padded = (b.cols + lane - 1) / lane * lane;
  Prefetcher ahead(next, b.data, 1 + c.rows * a.cols * padded / (12 * lane));
  const bool in_place = b.row_major && b.cols == padded;
  T* const copy = in_place ? nullptr : static_cast<T*>(kernel_scratch());
  // Rows of a are best read in long runs; its columns, a few hundred at a time.
  const Index run = a.row_major ? 2048 : 256;
  const Index most = in_place || run * padded <= room ? run : room / padded;
  const Index parts = (a.cols + most - 1) / most;
  for (Index part = 0, k = 0; part < parts; ++part) {
    const Index depth = (a.cols - k) / (parts - part);
    Mat<T> right = b.middle_rows(k, depth);
    if (!in_place) {
      const Index across = b.row_major ? 1 : b.stride;
      for (Index i = 0; i < depth; ++i) {
        const T* in = &right(i, 0);
        at<lane>(copy + (i + 1) * padded - lane).setZero();
        for (Index j = 0; j < b.cols; ++j) copy[i * padded + j] = in[j * across];
      }
      right = {copy, depth, b.cols, padded, true};
    }
    // A strip of a stays in cache while it meets each panel of b.
    const Index strip = padded <= 3 * lane ? c.rows : 12;
    for (Index i = 0; i < c.rows; i += strip) {
      const Index height = c.rows - i < strip ? c.rows - i : strip;
      for (Index j = 0; j < c.cols;) {
        const Index most_cols = (padded - j == 4 * lane ? 2 : 3) * lane;
        const Index width = c.cols - j < most_cols ? c.cols - j : most_cols;
        thin_panel(c.block(i, j, height, width), a.block(i, k, height, depth),
                   right.middle_cols(j, width), update, ahead);
        j += width;
      }
    }
    k += depth;
    if (update == Update::set) update = Update::add;
  }
}

/// The lower triangle of the column-major c gains a' * a, for a row-major `a` at least a register
/// wide.
template <class T>
void thin_cross(Mat<T> c, Mat<T> a, Bytes next) {
  constexpr Index lane = lanes<T>;
  Prefetcher ahead(next, a.data, 1 + a.rows * a.cols * (a.cols + 2 * lane) / (24 * lane));
  const auto add = [&](Index i, Index height, Index j, Index width) {
    thin_panel(c.t().block(i, j, height, width), a.t().middle_rows(i, height),
               a.middle_cols(j, width), Update::add, ahead);
  };
  // The ragged panel comes first, where reading past it stays inside the row.
  const Index first =
      a.cols < 3 * lane && a.cols % lane != 0 ? a.cols % lane : (a.cols - 1) % (3 * lane) + 1;
  for (Index j = 0, end = first; j < a.cols;
       j = end, end = a.cols - j < 3 * lane ? a.cols : j + 3 * lane) {
    const Index full = j + lane < end ? j + lane : end;
    add(0, full, j, end - j);
    for (Index i = full; i < end; i += lane) add(i, end - i < lane ? end - i : lane, i, end - i);
  }
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
