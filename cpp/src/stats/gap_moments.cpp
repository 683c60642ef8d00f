#include "stats/gap_moments.hpp"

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

}  // namespace

Measured measure_with_gaps(Source& source) {
  Measured plain = measure(source, Missing::mean, true, false);
  if (plain.census.missing == 0) return plain;
  plain.moments = {};
  const Index d = source.cols();
  const TypedFrame<double> identity(Frame::identity(d));
  Measured total;
  for_tiles({0, source.rows()}, std::max<Index>(1024, (1 << 20) / d), [&](Range rows) {
    Matrix both(rows.size, 2 * d);
    source.read(rows, {0, d}, identity.affine(), mat(both).middle_cols(0, d));
    both.rightCols(d) = both.leftCols(d).array().isNaN().cast<double>();
    Source piece(DataView{view_of(mat(both))}, source.weights(rows));
    Measured measured = measure(piece, Missing::mean, true, false);
    measured.census.observed.conservativeResize(d);
    merge_with_gaps(total, std::move(measured), d);
  });
  return total;
}

void merge_with_gaps(Measured& total, Measured other, Index cols) {
  Moments& a = total.moments;
  Moments& b = other.moments;
  if (a.weight > 0 && b.weight > 0 && std::max(a.cols(), b.cols()) > cols) {
    widen(a, cols);
    widen(b, cols);
    a.share_units(b);
    Array step_a = Array::Zero(cols);
    Array step_b = Array::Zero(cols);
    const auto seen = [&](const Moments& m, Index j) {
      return m.weight * std::max((1 - m.shift[cols + j]) - m.offset[cols + j], epsilon);
    };
    for (Index j = 0; j < cols; ++j) {
      if (total.census.observed[j] == 0 || other.census.observed[j] == 0) {
        const Moments& known = total.census.observed[j] == 0 ? b : a;
        a.shift[j] = b.shift[j] = known.shift[j];
        a.offset[j] = b.offset[j] = known.offset[j];
        continue;
      }
      const double delta = (b.shift[j] - a.shift[j]) + (b.offset[j] - a.offset[j]);
      step_a[j] = delta * seen(b, j) / (seen(a, j) + seen(b, j));
      step_b[j] = step_a[j] - delta;
    }
    refill(a, step_a);
    refill(b, step_b);
  }
  total.merge(std::move(other));
}

Moments leading_columns(const Moments& m, Index cols) {
  const Index side = std::min(cols, m.scatter.cols());
  return {m.weight,
          m.rows,
          m.unit.head(cols),
          m.shift.head(cols),
          m.offset.head(cols),
          m.squares.head(cols),
          m.scatter.topLeftCorner(side, side)};
}

}  // namespace eigenpca::detail
