#include "passes/centered.hpp"

#include "base/memory.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {

using Kind = Job::Kind;

Centered::Centered(Passes& passes, const Options& options, std::shared_ptr<const Centring> centring,
                   const Shape& shape, const Summation& summation)
    : passes_(passes),
      options_(options),
      centring_(std::move(centring)),
      shape_(shape),
      summation_(summation) {}

Centered Centered::transpose() const {
  return {passes_, options_, centring_, shape_.transpose(), summation_};
}

void Centered::use_double(bool strict) {
  shape_ = shape_.in_double();
  summation_.arithmetic = Arithmetic::float64;
  strict_ = strict;
}

void Centered::recentre() {
  if (!options_.center) return;
  const Moments exact = run(Kind::measure_through, side()).measured.moments;
  auto centring = std::make_shared<Centring>(*centring_);
  Frame& frame = centring->frame;
  frame.bias = ((frame.shift - exact.shift) - exact.offset) * frame.gain;
  centring_ = std::move(centring);
}

Tally Centered::run(Kind kind, Side side, const MatrixRef& v) const {
  const Side cut = passes_.layout.offers(side) ? side : other(side);
  Job job{kind, side, cut, &options_};
  job.summation = summation_;
  job.precision = {shape_.thin, strict_};
  job.centring = centring_;
  job.vectors = v;
  return passes_.run(std::move(job));
}

double Centered::seconds(Index width) const {
  return shape_.apply_seconds(width) / thread_limit() + shape_.fetch_seconds;
}

Matrix Centered::times(const MatrixRef& v) const { return run(Kind::times, side(), v).matrix; }

// Blocks that hold only parts of A's rows need one pass for A * v, and another for the way back.
Matrix Centered::apply(const MatrixRef& v) const {
  if (passes_.layout.offers(side())) return run(Kind::apply, side(), v).matrix;
  return run(Kind::times, other(side()), times(v)).matrix;
}

std::pair<Matrix, Matrix> Centered::apply_with_gram(const MatrixRef& v) const {
  if (passes_.layout.offers(side())) {
    Tally tally = run(Kind::apply_with_gram, side(), v);
    return {std::move(tally.matrix), std::move(tally.gram)};
  }
  const Matrix middle = times(v);
  return {run(Kind::times, other(side()), middle).matrix, inner_products(mat(middle))};
}

Cross Centered::cross() const {
  require_square(size());
  if (passes_.layout.offers(side())) return run(Kind::cross, side()).cross;
  constexpr Index width = 32;
  Matrix cross(size(), size());
  for_pieces({0, size()}, width, [&](Range cols) {
    cross.middleCols(cols.begin, cols.size) =
        apply(Matrix::Identity(size(), size()).middleCols(cols.begin, cols.size));
  });
  return {std::move(cross), {}};
}

Matrix Centered::triangle() const { return run(Kind::triangle, side()).matrix; }

}  // namespace eigenpca::detail
