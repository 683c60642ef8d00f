#include "model/sketch.hpp"

#include "base/memory.hpp"
#include "data/gaps.hpp"
#include "data/tiles.hpp"
#include "kernels/algebra.hpp"
#include "model/fit.hpp"
#include "model/projection.hpp"

namespace eigenpca::detail {
namespace {

/// The SVD of [a b c], as eigenvectors and singular values, cut to `most` of them.
Spectrum leading_of(const Matrix& a, const Matrix& b, const Vector& c, Index most) {
  require_memory(2 * real(c.size()) * real(a.cols() + b.cols() + 2),
                 "the stream's sketch. Ask for fewer components");
  Matrix stack(c.size(), a.cols() + b.cols() + 2);
  if (a.size() > 0) stack.leftCols(a.cols()) = a;
  if (b.size() > 0) stack.middleCols(a.cols(), b.cols()) = b;
  stack.rightCols(2) << c, Vector::Zero(c.size());  // a fit needs two rows
  Options options;
  options.center = false;
  options.n_components = std::min({most, stack.cols() - 1, stack.rows()});
  const auto model = fit(DataView{view_of(mat(stack).t())}, {}, options).model;
  const Index rank = model->report.rank;
  return {array_of(model->singular_values).head(rank),
          Matrix::Map(model->components.data(), c.size(), rank)};
}

}  // namespace

Index sketch_capacity(const Options& options, Index cols, Index rows) {
  // Directions beyond those wanted let one that grows late overtake the early leaders.
  constexpr Index spare = 64;
  const auto [rule, count] = options.n_components;
  return std::min(cols, rule == Components::count ? 2 * static_cast<Index>(count) + spare
                                                  : std::max(rows, spare / 2));
}

void merge_sketches(Summary& total, const Summary& other, Missing missing, Index capacity) {
  const Moments& a = total.sums.moments;
  const Moments& b = other.sums.moments;
  const bool may_drop = missing == Missing::drop && a.cols() > 0;
  const bool keeps_a = !(may_drop && total.sums.census.leaves_out(other.sums.census));
  const bool keeps_b = !(may_drop && other.sums.census.leaves_out(total.sums.census));
  // One more row carries the scatter between the two means.
  Vector between = Vector::Zero(b.cols());
  if (a.weight > 0 && b.weight > 0 && keeps_a && keeps_b) {
    between = ((b.shift / b.unit - a.shift / a.unit) + (b.offset / b.unit - a.offset / a.unit)) *
              std::sqrt(a.weight * b.weight / (a.weight + b.weight));
  }
  const Spectrum s = leading_of(keeps_a ? total.sketch : Matrix(),
                                keeps_b ? other.sketch : Matrix(), between, capacity);
  Matrix sketch = s.vectors * s.values.asDiagonal();
  total.sums.merge(other.sums, missing);
  total.sketch = std::move(sketch);
}

void add_to_sketch(Summary& total, Source source, Missing missing, Index capacity) {
  const Index d = source.cols();
  check_values(source, {0, source.rows()}, missing != Missing::error);
  const TypedFrame<double> identity(Frame::identity(d));
  constexpr Index values_at_once = 1 << 24;
  const Index step = std::max(capacity, std::clamp<Index>(values_at_once / d, 16, 512));
  for_tiles({0, source.rows()}, step, [&](Range rows) {
    require_memory(4 * real(d) * real(rows.size), "the stream's sketch. Ask for fewer components");
    Matrix raw(d, rows.size);
    source.read(rows, {0, d}, identity.affine(), mat(raw).t());
    Source piece(DataView{view_of(mat(raw).t())}, source.weights(rows));
    Summary part{measure(piece, missing), Matrix(d, rows.size)};
    const Moments& m = part.sums.moments;
    const Array gain = std::sqrt(piece.heaviest()) / m.unit;
    const TypedFrame<double> centred({m.unit, m.shift, gain, -m.offset * gain, -m.shift});
    TileReader<double>(piece, centred).read({0, rows.size}, {0, d}, mat(part.sketch).t());
    merge_sketches(total, part, missing, capacity);
  });
}

Spectrum sketch_spectrum(const Matrix& sketch, const Scaling& scaling) {
  const Moments& m = scaling.moments;
  const Vector mean = m.mean() * (scaling.center ? 0 : std::sqrt(m.weight));
  Spectrum s = leading_of(sketch, {}, mean, sketch.cols() + 1);
  s.values = (s.values * scaling.unit).cwiseAbs2() / (m.weight - 1);
  s.solver = Solver::gram;
  s.exact = false;
  if (s.values.size() > 0)
    s.residual = std::max(scaling.diagonal.sum() - s.values.sum(), 0.0) / s.values[0];
  return s;
}

}  // namespace eigenpca::detail
