#include "solvers/refine.hpp"

#include "kernels/algebra.hpp"
#include "solvers/costs.hpp"
#include "solvers/direct.hpp"
#include "solvers/jacobi.hpp"
#include "solvers/lanczos.hpp"
#include "solvers/rounding.hpp"

namespace eigenpca::detail {
namespace {

/// The eigenpairs of a matrix whose entry (i, j) is accurate relative to norms[i] * norms[j].
Spectrum graded_eigenpairs(const Matrix& a, const Vector& norms, double top) {
  const Bound bound = Bound::of(false, false);
  const Index order = a.rows();
  if (a.trace() <= bound.floor * bound.floor * top)
    return {Vector::Zero(order), Matrix::Identity(order, order)};
  Spectrum s = all_eigenpairs(a);
  if (64 * epsilon * s.values[0] <= bound.slack(s.values[order - 1], top)) return s;
  // With a unit diagonal, the eigensolver's error is no worse than the entries' own. That gives a
  // square root of the matrix, whose SVD squares nothing.
  const Vector inverse = norms.cwiseMax(1e-150).cwiseInverse();
  s = all_eigenpairs(inverse.asDiagonal() * a * inverse.asDiagonal());
  return singular_pairs(s.values.cwiseMax(0).cwiseSqrt().asDiagonal() * s.vectors.transpose() *
                        norms.asDiagonal());
}

}  // namespace

void refine_tail(const Centered& data, Spectrum& s, Index head) {
  const Index size = s.vectors.cols() - head;
  auto leading = s.vectors.leftCols(head);
  Matrix tail = s.vectors.rightCols(size);
  Matrix gram;
  const Matrix image = data.apply(tail, &gram);
  mirror(gram);
  const Vector norms = gram.diagonal().cwiseSqrt();
  // A little of the head has leaked into the tail's vectors, and it would pass for variance there.
  const Matrix coupling = product(mat(leading).t(), mat(image));
  const Matrix leak = s.values.head(head).cwiseInverse().asDiagonal() * coupling;
  multiply(mat(gram), mat(coupling).t(), mat(leak), Update::subtract);
  multiply(mat(tail), mat(leading), mat(leak), Update::subtract);
  multiply(mat(leading), mat(s.vectors.rightCols(size)), mat(leak).t(), Update::add);

  const Spectrum small = graded_eigenpairs(gram, norms, s.values[0]);
  s.values.tail(size) = small.values;
  multiply(mat(s.vectors.rightCols(size)), mat(tail), mat(small.vectors), Update::set);
  if (leak.squaredNorm() > 64 * epsilon) orthonormalize(s.vectors);
  sort_descending(s);
}

double refine_tail_seconds(Shape shape, Index head) {
  shape.single = false;
  const Index size = shape.size - head;
  return 1.25 * shape.apply_seconds(size) / thread_limit() + full_eigen_seconds(size);
}

Index certain_from_products(const Spectrum& s, Index locked, Index count, const Shape& shape,
                            const Bound& bound) {
  Vector errors = Vector::Zero(count);
  for (Index i = locked; i < count; ++i) {
    errors[i] = product_error(s.values[i], s.values[locked], s.values[0], shape.size, shape.single);
  }
  return count_certain(s, errors, bound);
}

std::optional<Spectrum> refine_leading(const Centered& data, Spectrum s, Index head,
                                       const Request& request, double seconds) {
  // Each round certifies at least its largest value, and in fact several decades of them.
  for (Index count = s.count(request); head < count; count = s.count(request)) {
    // One more product leaves only rounding of the head's variance outside the head's span.
    Spectrum known{s.values.head(head), data.apply(s.vectors.leftCols(head))};
    orthonormalize(known.vectors);
    const std::optional<Spectrum> next = lanczos(data, request, {seconds}, known);
    if (!next) return std::nullopt;
    s = {next->values, next->vectors, s.solver, std::max(s.residual, next->residual)};
    head = std::max(head + 1,
                    certain_from_products(s, head, s.count(request), data.shape(), request.bound));
  }
  sort_descending(s);
  return s;
}

}  // namespace eigenpca::detail
