#include "kernels/triangle.hpp"

#include <cmath>
#include <vector>

#include "base/memory.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {
namespace {

/// A block of this size stays in the second-level cache between its two uses. The kernels' blocks
/// of registers divide both sides.
constexpr Index block_width = 96;
constexpr Index block_height = 384;
/// Each thread's sums are added up by one, which must stay a small part of the work.
constexpr Index least_columns_per_thread = 128;

}  // namespace

Range strip_of_triangle(Index order, Index strips, Index s, Index multiple) {
  const auto edge = [&](Index k) -> Index {
    const double place = real(order) * (1 - std::sqrt(1 - real(k) / real(strips)));
    return k == strips ? order
                       : std::min<Index>(order, std::llround(place / real(multiple)) * multiple);
  };
  return {edge(s), edge(s + 1) - edge(s)};
}

Matrix zero_square(Index order) {
  Matrix zeros = large_matrix(order, order);
  for_each_column(order, [&](Index j) { zeros.col(j).setZero(); });
  return zeros;
}

Matrix lower_triangle(const MatrixRef& a) {
  const Index order = a.rows();
  Matrix lower = large_matrix(order, order);
  for_each_column(order, [&](Index j) {
    lower.col(j).head(j).setZero();
    lower.col(j).tail(order - j) = a.col(j).tail(order - j);
  });
  return lower;
}

void add_triangle(Matrix& sum, const Matrix& term) {
  const Index order = sum.rows();
  for_each_column(order,
                  [&](Index j) { sum.col(j).tail(order - j) += term.col(j).tail(order - j); });
}

void add_symmetric_product(Matrix& sum, const MatrixRef& a, const MatrixRef& b) {
  constexpr Index strip = block_width / 2;
  const Index order = sum.rows();
  Matrix left(order, 2 * a.cols());
  Matrix right(order, 2 * a.cols());
  left << a, b;
  right << b, a;
  const int threads = threads_for(flop_seconds(real(order) * real(left.size())));
  parallel_for((order + strip - 1) / strip, threads, [&](Index task) {
    const Range cols{task * strip, std::min(strip, order - task * strip)};
    // Transposed, since the kernel for a short inner side runs along rows.
    for_pieces({cols.begin, order - cols.begin}, block_height, [&](Range rows) {
      kernels().f64.multiply(mat(sum).block(rows.begin, cols.begin, rows.size, cols.size).t(),
                             mat(right).middle_rows(cols.begin, cols.size),
                             mat(left).middle_rows(rows.begin, rows.size).t(), Update::add, {});
    });
  });
}

Symmetric::Symmetric(const Matrix& lower)
    : lower_(lower), diagonal_blocks_(std::min(block_width, order()), order()) {
  for_pieces({0, order()}, block_width, [&](Range cols) {
    diagonal_blocks_.block(0, cols.begin, cols.size, cols.size) =
        lower.block(cols.begin, cols.begin, cols.size, cols.size).selfadjointView<Eigen::Lower>();
  });
}

Matrix Symmetric::times(const MatrixRef& v) const {
  const Rows by_rows = v;
  const int threads =
      std::min(threads_for(flop_seconds(2 * real(order()) * real(v.size()))),
               static_cast<int>(std::max<Index>(order() / least_columns_per_thread, 1)));
  std::vector<Rows> sums(threads);
  parallel_for(threads, threads, [&](Index part) {
    sums[part].setZero(order(), v.cols());
    for_tiles(strip_of_triangle(order(), threads, part, block_width), block_width,
              [&](Range cols) { add_strip(cols, by_rows, sums[part]); });
  });
  for (int part = 1; part < threads; ++part) sums[0] += sums[part];
  return sums[0];
}

void Symmetric::add_strip(Range cols, const Rows& v, Rows& sum) const {
  const auto add = [&](Range to, Mat<double> block, Range from) {
    kernels().f64.multiply(mat(sum).middle_rows(to.begin, to.size), block,
                           mat(v).middle_rows(from.begin, from.size), Update::add, {});
  };
  add(cols, mat(diagonal_blocks_).block(0, cols.begin, cols.size, cols.size).t(), cols);
  for_pieces({cols.end(), order() - cols.end()}, block_height, [&](Range rows) {
    const Mat<double> block = mat(lower_).block(rows.begin, cols.begin, rows.size, cols.size);
    add(cols, block.t(), rows);
    add(rows, block, cols);
  });
}

}  // namespace eigenpca::detail
