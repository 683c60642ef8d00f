#include "solvers/refine.hpp"

#include "kernels/algebra.hpp"
#include "kernels/triangle.hpp"
#include "solvers/costs.hpp"
#include "solvers/graded.hpp"

namespace eigenpca::detail {
namespace {

/// The head meets the bound, so its values are right to this share even as a matrix.
constexpr double head_accuracy = 1e-3;
/// Measured roundings are typical sizes; errors are taken at this many times them.
constexpr double rounding_margin = 5;

/// Whether the first value left is no more than the rounding of its own columns, which no further
/// product can get below.
bool is_at_rounding(const Spectrum& s, Index i, const Centered& data, const Request& request) {
  const double reach = data.side() == Side::features
                           ? s.vectors.col(i).cwiseAbs2().dot(request.columns->variances)
                           : s.values[0];
  return s.values[i] <= solver_rounding * solver_rounding * reach;
}

}  // namespace

// With D = (exact - cross) * V, adding D V' + V D' - V (V'D) V' leaves the rest of the space alone.
void mend(const Centered& data, Matrix& cross, const Matrix& vectors) {
  Matrix change = data.apply(vectors) - Symmetric(cross).times(vectors);
  const Matrix inside = product(mat(vectors).t(), mat(change)) / 2;
  multiply(mat(change), mat(vectors), mat(inside), Update::subtract);
  add_symmetric_product(cross, change, vectors);
}

double refine_tail(const Centered& data, Spectrum& s, Index head) {
  const Index size = s.vectors.cols() - head;
  auto leading = s.vectors.leftCols(head);
  Matrix tail = s.vectors.rightCols(size);
  auto [image, gram] = data.apply_with_gram(tail);
  const Vector lengths = gram.diagonal();
  // A little of the head has leaked into the tail's vectors, and it would pass for variance there.
  const Matrix coupling = product(mat(leading).t(), mat(image));
  const Matrix leak = s.values.head(head).cwiseInverse().asDiagonal() * coupling;
  multiply(mat(gram), mat(coupling).t(), mat(leak), Update::subtract);
  multiply(mat(tail), mat(leading), mat(leak), Update::subtract);
  multiply(mat(leading), mat(s.vectors.rightCols(size)), mat(leak).t(), Update::add);
  const double leaked = (lengths - gram.diagonal()).maxCoeff();

  const Spectrum small = graded_eigenpairs(std::move(gram), lengths);
  s.values.segment(head, size) = small.values;
  multiply(mat(s.vectors.rightCols(size)), mat(tail), mat(small.vectors), Update::set);
  if (leak.squaredNorm() > solver_rounding) orthonormalize(s.vectors);
  sort_descending(s);
  return head_accuracy * leaked;
}

double refine_tail_seconds(const Shape& shape, Index tail) {
  const double with_gram = 1 + real(tail) / real(4 * shape.size);
  return with_gram * pass_seconds(shape, shape.in_double().apply_seconds(tail)) +
         graded_eigen_seconds(tail);
}

Index count_certain(const LanczosResult& found, Index known, const ProductRounding& rounding,
                    const Request& request) {
  const Vector& values = found.spectrum.values;
  const Index count = found.spectrum.count(request);
  const double top = values[0];
  for (Index i = known; i < count; ++i) {
    const double measured = rounding.in_float ? rounding_margin * found.rounding[i - known] : 0;
    const double error = std::max(measured, rounding.error(values[i], values[known], top));
    if (error > request.slack(values[i], top) || measured > request.bound.residual / 2 * top)
      return i;
  }
  return count;
}

std::optional<Spectrum> refine_leading(const Centered& data, Spectrum s, Index head,
                                       const Request& request, double seconds) {
  // Each round certifies at least its largest value, and in fact several decades of them.
  while (head < s.count(request)) {
    // One more product leaves only rounding of the head's variance outside the head's span.
    Spectrum known{s.values.head(head), head > 0 ? data.apply(s.vectors.leftCols(head)) : Matrix()};
    orthonormalize(known.vectors);
    ProductRounding rounding{false, data.size()};
    if (data.side() == Side::features)
      rounding.reach = heaviest_unknown(request.columns->variances, known.vectors);
    std::optional<LanczosResult> found = lanczos(data, request, {seconds, rounding}, known);
    if (!found) return std::nullopt;
    const Index certain = count_certain(*found, head, rounding, request);
    found->spectrum.solver = s.solver;
    found->spectrum.residual = std::max(found->spectrum.residual, head > 0 ? s.residual : 0);
    s = std::move(found->spectrum);
    if (head >= s.vectors.cols() || is_at_rounding(s, head, data, request)) break;
    head = std::max(head + 1, certain);
  }
  sort_descending(s);
  return s;
}

}  // namespace eigenpca::detail
