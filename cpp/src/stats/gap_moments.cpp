#include "stats/gap_moments.hpp"

#include <utility>

#include "data/tiles.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {
namespace {

/// Gives gap columns, in unit 1, to moments that have none.
void widen(Moments& m, Index d) {
  if (m.cols() == d) {
    m.unit.conservativeResizeLike(Array::Ones(2 * d));
    for (Array* sums : {&m.shift, &m.offset, &m.squares})
      sums->conservativeResizeLike(Array::Zero(2 * d));
    m.scatter.conservativeResizeLike(Matrix::Zero(2 * d, 2 * d));
  }
  Array unit = m.unit;
  unit.tail(d).setOnes();
  m.convert(unit);
}

/// Adds step[j] to every gap of column j.
void refill(Moments& m, const Array& step) {
  const Index d = step.size();
  Matrix& s = m.scatter;
  const auto gap_gap = [&](Index i, Index j) { return s(d + std::max(i, j), d + std::min(i, j)); };
  for (Index j = 0; j < d; ++j) {
    for (Index i = j; i < d; ++i) {
      s(i, j) += step[i] * s(d + i, j) + step[j] * (s(d + j, i) + step[i] * gap_gap(i, j));
    }
  }
  for (Index j = 0; j < d; ++j) {
    for (Index i = 0; i < d; ++i) s(d + i, j) += step[j] * gap_gap(i, j);
  }
  m.squares.head(d) = s.diagonal().head(d).array().max(0);
  m.offset.head(d) += step * m.shift.tail(d);
}

constexpr Summation in_double{Arithmetic::float64, false, true};

Measured measure_with_gap_columns(const Source& source, const Moments& plain) {
  constexpr Index values_at_once = 1 << 20;
  constexpr Index least_rows = 1024;  // to repay a merge of the scatter
  const Index d = source.cols();
  // The copy holds doubles, so 64-bit integers lose their mean before they are rounded.
  Frame frame = Frame::identity(d);
  const Array means = plain.mean();
  frame.shift = (means.abs() > 0x1p52 && means.abs() <= 0x1p64).select(means, 0);
  const TypedFrame<double> shifted(frame);
  Measured total;
  for_tiles({0, source.rows()}, std::max(least_rows, values_at_once / d), [&](Range rows) {
    Matrix both(rows.size, 2 * d);
    source.read(rows, {0, d}, shifted.affine(), mat(both).middle_cols(0, d));
    both.rightCols(d) = both.leftCols(d).array().isNaN().cast<double>();
    Source piece(DataView{view_of(mat(both))}, source.weights(rows));
    Measured measured = measure(piece, Missing::mean, in_double);
    measured.census.observed.conservativeResize(d);
    add_to_stream_sums(total, std::move(measured), Missing::mean);
  });
  Moments& m = total.moments;
  for (Index j = 0; j < d; ++j) {
    double mean = frame.shift[j] * m.unit[j];
    if (mean == 0) continue;
    carry(mean, m.shift[j]);
    m.offset[j] += std::exchange(m.shift[j], mean);
  }
  return total;
}

}  // namespace

Measured measure_for_stream(Source& source, Missing missing) {
  if (missing != Missing::mean || !source.may_have_gaps())
    return measure(source, missing, in_double);
  const Measured plain = measure(source, missing);
  if (plain.census.missing > 0) return measure_with_gap_columns(source, plain.moments);
  // Rows without weight may still hold gaps.
  const Missing policy = source.used_rows() < source.rows() ? Missing::zero : Missing::error;
  return {measure(source, policy, in_double).moments, plain.census};
}

void add_to_stream_sums(Measured& total, Measured other, Missing missing) {
  if (missing != Missing::mean) return total.merge(std::move(other), missing);
  const Index cols = other.census.observed.size();
  Moments& a = total.moments;
  Moments& b = other.moments;
  if (a.weight > 0 && b.weight > 0 && std::max(a.cols(), b.cols()) > cols) {
    widen(a, cols);
    widen(b, cols);
    a.share_units(b);
    Array step_a = Array::Zero(cols);
    Array step_b = Array::Zero(cols);
    for (Index j = 0; j < cols; ++j) {
      const double seen_a = total.census.observed[j];
      const double seen_b = other.census.observed[j];
      if (seen_a == 0 || seen_b == 0) {
        const Moments& known = seen_a == 0 ? b : a;
        a.shift[j] = b.shift[j] = known.shift[j];
        a.offset[j] = b.offset[j] = known.offset[j];
        continue;
      }
      const double delta = (b.shift[j] - a.shift[j]) + (b.offset[j] - a.offset[j]);
      step_a[j] = delta * (seen_b / (seen_a + seen_b));
      step_b[j] = -delta * (seen_a / (seen_a + seen_b));
    }
    refill(a, step_a);
    refill(b, step_b);
  }
  total.merge(std::move(other), Missing::zero);  // the gaps now hold the same value in both
}

Measured leading_columns(const Measured& sums, Index cols) {
  const Moments& m = sums.moments;
  return {{m.weight, m.rows, m.unit.head(cols), m.shift.head(cols), m.offset.head(cols),
           m.squares.head(cols), m.scatter.topLeftCorner(cols, cols)},
          sums.census};
}

}  // namespace eigenpca::detail
