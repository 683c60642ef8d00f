// The functions that are compiled once for each instruction set (isa/), on raw pointers.
// All are single-threaded and thread-safe. Whatever this header defines must be always inlined:
// the linker would otherwise keep one copy of it, perhaps the one that this CPU cannot run.
#pragma once

#include <cstdint>

#include "base/portable.hpp"
#include "eigenpca/view.hpp"
#include "kernels/integer_tile.hpp"

namespace eigenpca::detail {

/// A matrix whose rows (if `row_major`) or columns are contiguous and `stride` elements apart.
template <class T>
struct Mat {
  T* data;
  Index rows;
  Index cols;
  Index stride;
  bool row_major;

  EIGENPCA_INLINE T& operator()(Index i, Index j) const {
    return data[row_major ? i * stride + j : j * stride + i];
  }
  EIGENPCA_INLINE Mat t() const { return {data, cols, rows, stride, !row_major}; }
  EIGENPCA_INLINE Mat block(Index i, Index j, Index height, Index width) const {
    return {data + (row_major ? i * stride + j : j * stride + i), height, width, stride, row_major};
  }
  EIGENPCA_INLINE Mat middle_rows(Index i, Index count) const { return block(i, 0, count, cols); }
  EIGENPCA_INLINE Mat middle_cols(Index j, Index count) const { return block(0, j, rows, count); }
};

/// For each column: y = x * unit - shift; a NaN y becomes `fill`, if given; a finite y is clamped
/// to [low, high], if given; z = y * gain + bias. If there is a fill, a column whose unit and shift
/// are zero is ignored: its y is zero, whatever it holds.
template <class T>
struct Affine {
  const T* unit;
  const T* shift;
  const T* gain;
  const T* bias;
  const T* fill;
  const T* low = nullptr;
  const T* high = nullptr;

  EIGENPCA_INLINE bool is_linear() const { return fill == nullptr && low == nullptr; }
  EIGENPCA_INLINE Affine from(Index j) const {
    return {unit + j,
            shift + j,
            gain + j,
            bias + j,
            fill != nullptr ? fill + j : nullptr,
            low != nullptr ? low + j : nullptr,
            high != nullptr ? high + j : nullptr};
  }
};

/// Running totals for each column. If `gaps` is given, NaN entries are counted there and left out
/// of the rest, and the other entries' weight is added to `seen_weight`.
struct Totals {
  double* sum;
  double* squares;
  double* peak;
  double* gaps;
  double* seen_weight;
};

/// Compressed rows with sorted, distinct columns. Values are float if `single`, else double.
struct Csr {
  const Index* starts;
  const std::int32_t* columns;
  const void* values;
  bool single;
};

/// Long sums, each held as high + low. Terms are added to `low`, which is carried into `high` after
/// every `carry_interval` of them, so the error does not grow with their number.
template <class T>
struct LongSums {
  T* low;
  double* high;
  std::uint8_t* terms;  ///< For each row or column of sums, a count of its terms.
};

/// A plain sum of this many equal terms is off by at most 8 epsilons, and mostly by under 3.
constexpr int carry_interval = 32;

/// The entries of a compressed row from one of them on.
struct Tail {
  std::int32_t first;
  std::int32_t end;
};

/// Memory that will be read soon. It may be empty.
struct Bytes {
  const char* data = nullptr;
  Index size = 0;
};

enum class Update : std::uint8_t { set, add, subtract };

/// Data with at most this many columns gets column-major tiles and fixed-size code.
constexpr Index narrow_width = 8;

/// Up to these sizes, fixed-size blocks beat Eigen's general product: the short side of a product,
/// and the columns of a tile that is multiplied by itself.
constexpr Index thin_width = 64;
constexpr Index thin_cross_width = 320;

/// Sparse products work on packed row-major panels, whose rows fill 1 to `panel_lines` cache lines.
template <class T>
constexpr Index line_width = 64 / sizeof(T);
constexpr int panel_lines = 4;

template <class T>
struct TileKernels {
  /// tile = affine(block). Values that are masked, or equal to `gap`, count as NaN. `block.columns`
  /// is not used.
  void (*load)(const DenseView& block, double gap, Affine<T> affine, Mat<T> tile);
  /// Multiplies row i by factors[i]. A zero factor gives zeros, whatever the row held.
  void (*scale_rows)(Mat<T> tile, const T* factors);
  /// Adds to `totals` a tile whose rows were scaled by `roots`, the weights' square roots (or
  /// null).
  void (*summarize)(Mat<T> tile, const T* roots, Totals totals);
  /// load and summarize in one sweep, for plain values without weights or gaps. If `raw` is
  /// column-major, so is the tile.
  void (*load_and_summarize)(Mat<T> raw, Affine<T> affine, Mat<T> tile, Totals totals);
  void (*load_floats_and_summarize)(Mat<float> raw, Affine<T> affine, Mat<T> tile, Totals totals);
  /// out(i, j) = tile(i, j) * factor[j] + offset[j], computed in double; `offset` may be null.
  void (*store)(Mat<T> tile, const double* factor, const double* offset, const OutputView& out);
  /// Moves `part` into `sum`, for two column-major matrices. What a double part loses to rounding
  /// stays in it (Kahan, 1965).
  void (*flush)(Mat<T> part, Mat<double> sum);
  /// c = a * b, c += a * b or c -= a * b.
  void (*multiply)(Mat<T> c, Mat<T> a, Mat<T> b, Update update, Bytes ahead);
  /// The lower triangle of the column-major c gains a' * a. The upper one is scratch space.
  void (*cross)(Mat<T> c, Mat<T> a, Bytes ahead);
  /// out = (`count` rows of x) * in, for panels that are `width` wide.
  void (*gather)(Csr x, Index count, Index width, const T* in, double* out);
  /// out += (`count` rows of x)' * in, for such panels. A row's high sums are set at its first
  /// carry, after which its count of terms stays at carry_interval or above.
  void (*scatter)(Csr x, Index count, Index width, const T* in, LongSums<T> out);
};

/// Points to pick neighbours from. Every array has room for `padding` more entries, and there x is
/// infinite. `keys` and `found` are written.
struct Shortlist {
  static constexpr Index padding = 64;
  const double* x;
  const double* y;
  const double* z;
  Index count;
  float* keys;  ///< Each point's squared distance, over the squared reach.
  std::int32_t* found;
};

/// A symmetric tridiagonal matrix whose eigenvalues lie in [-1, 1].
struct Bands {
  const double* diagonal;
  const double* below;  ///< order + 1 entries: below[i] couples rows i - 1 and i. Both ends are 0.
  Index order;
};

/// Inverse iteration cannot tell the vectors of closer eigenvalues than this apart, and is steered.
constexpr double cluster_gap = 1e-10;

/// All are null on a CPU that gains nothing from 16 bits.
struct IntegerKernels {
  /// Rounds `x`, one run of rows and whole panels of columns, at random into the tile from this row
  /// and column on, and sets their steps. If its values are `whole` numbers, they stay as they are.
  /// The columns of a column-major `x` are read up to a multiple of four rows.
  void (*quantize)(Mat<float> x, const IntegerTile& tile, Index row, Index col, bool whole,
                   std::uint64_t seed);
  /// Columns begin ... end - 1 of the lower triangle of `c`, whose order is tile.padded, gain those
  /// of tile' * tile. `begin` starts a group. The groups on the diagonal are written whole.
  void (*cross)(Mat<float> c, const IntegerTile& tile, Index begin, Index end);
  /// The same with steps of 1.
  void (*exact_cross)(Mat<std::int32_t> c, const IntegerTile& tile, Index begin, Index end);
};

/// All matrices here are column-major. Those that return bool return whether they succeeded.
struct Kernels {
  TileKernels<float> f32;
  TileKernels<double> f64;
  IntegerKernels integer;
  /// Adds to a column of x' * x each of `count` tails times its own first value. The tails all
  /// start in column `col` of the `cols`, and `out` starts on the diagonal. x holds doubles.
  void (*add_tails)(Csr x, const Tail* tails, Index count, Index col, Index cols,
                    LongSums<double> out);
  /// Replaces symmetric `a` (its lower triangle is read) by its eigenvectors; values ascend.
  bool (*eigh)(Mat<double> a, double* values);
  /// For columns begin ... end - 1 of the lower triangle of symmetric `a`: a -= v * w' + w * v',
  /// and then `product` gains their share of a * u.
  void (*update_and_multiply)(Mat<double> a, Index begin, Index end, const double* v,
                              const double* w, const double* u, double* product);
  /// The eigenvalues of descending ranks first ... first + count - 1.
  void (*bisect)(Bands t, Index first, Index count, double* values);
  /// The vectors of some consecutive descending values. They are orthogonal only to about 1e-5.
  bool (*inverse_iterate)(Bands t, const double* values, Mat<double> vectors);
  /// Rotates away the entries of full symmetric `a` in column p, below the diagonal, that exceed
  /// `negligible`, and applies the rotations to `vectors`. Returns how many there were.
  Index (*jacobi_column)(Mat<double> a, Mat<double> vectors, Index p, double negligible);
  /// Replaces square `a` by its right singular vectors; values descend.
  bool (*svd)(Mat<double> a, double* values);
  /// Replaces `a` by the R of its QR factorisation, with zeros below the diagonal.
  void (*triangularize)(Mat<double> a);
  /// Replaces the lower triangle of positive definite `a` by its Cholesky factor L.
  bool (*cholesky)(Mat<double> a);
  /// b = b * inverse(L').
  void (*solve_triangular)(Mat<double> b, Mat<double> lower);
  /// Solves `count` positive semi-definite 3 x 3 matrices, each a column of a 16-row table. Rows 0
  /// to 5 hold xx, yy, zz, yz, xz and xy. The eigenvalues come back in rows 0 to 2, descending and
  /// in their first order if equal, and their vectors in rows 6 to 14.
  void (*eigh3)(double* table, Index count, Index stride);
  /// Lists the k points nearest to `query`, and perhaps a few more, and returns how many; or
  /// returns 0 if k do not lie within the squared distance `reach`. If k is 0 it lists all that do,
  /// and perhaps a few more. `guess` is positive and carries the size of a neighbourhood between
  /// calls.
  Index (*nearest)(const Shortlist& list, const double* query, double reach, Index k, float& guess);
};

}  // namespace eigenpca::detail
