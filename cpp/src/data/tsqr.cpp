#include "data/tsqr.hpp"

#include "base/cost.hpp"
#include "base/memory.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {
namespace {

/// Rows that are read at once; their layout may change on the way, so they should stay in cache.
constexpr Index rows_per_read = 128;

/// Stacks `step` rows at a time under the triangle so far, and factors again.
Matrix factor_rows(const Operand& a, const TypedFrame<double>& frame, Range lines, Index step) {
  const Index p = a.size();
  TileReader<double> reader(a.source, frame);
  Matrix stack = Matrix::Zero(lines.size > step ? p + step : std::max(p, lines.size), p);
  Index filled = 0;
  for_tiles(lines, step, [&](Range piece) {
    for_pieces(piece, rows_per_read, [&](Range some) {
      const Index row = filled + some.begin - piece.begin;
      reader.read(a.side, some, {0, p}, mat(stack).middle_rows(row, some.size), nullptr);
    });
    kernels().triangularize(mat(stack).middle_rows(0, filled + piece.size));
    filled = p;
  });
  return stack.topRows(p);
}

}  // namespace

Matrix tsqr(const Operand& a) {
  const Index p = a.size();
  const Index step = std::max<Index>(4 * p, cached_rows(p));  // the triangle then adds a fifth
  const int threads = threads_for(flop_seconds(4 * real(a.length()) * real(p) * real(p + 16)));
  const auto parts = static_cast<int>(std::clamp<Index>(a.length() / (2 * p), 1, threads));
  require_memory(real(p) * (real(parts) * real(std::min(step, a.length()) + p) + 6 * real(p)),
                 "the SVD of the data. Use svd_solver='auto'");
  const TypedFrame<double> frame(a.frame);
  std::vector<Matrix> triangles(parts);
  for_parts(a.length(), parts,
            [&](Index part, Range lines) { triangles[part] = factor_rows(a, frame, lines, step); });
  Matrix total;
  for (Matrix& triangle : triangles) total = merge_triangles(total, std::move(triangle));
  return total;
}

Matrix merge_triangles(const Matrix& upper, Matrix lower) {
  if (upper.size() == 0) return lower;
  Matrix stack(2 * lower.rows(), lower.cols());
  stack << upper, lower;
  kernels().triangularize(mat(stack));
  return stack.topRows(lower.rows());
}

}  // namespace eigenpca::detail
