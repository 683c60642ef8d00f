#include "base/memory.hpp"
#include "data/cross_sweep.hpp"
#include "kernels/triangle.hpp"

namespace eigenpca::detail {
namespace {

/// A triangle for each thread needs no waiting, but more cells than this leave the last cache.
constexpr double most_private_cells = 2.2e6;
constexpr Index least_lines_per_thread = 32;
/// The longest that a thread goes without a checkpoint.
constexpr double strip_seconds = 0.1;

/// One of some equal shares of the columns. Each begins where the kernels' blocks do.
Range share_of(Index size, Index shares, Index s) {
  constexpr Index group = IntegerTile::group;
  const Range groups = part_of((size + group - 1) / group, shares, s);
  const Index begin = std::min(size, groups.begin * group);
  return {begin, std::min(size, groups.end() * group) - begin};
}

/// If threads take several strips each, they end together best when the last ones are small.
Range strip_of(Index size, Index strips, Index s, int team) {
  return strips > 2 * Index{team} ? share_of(size, strips, s)
                                  : strip_of_triangle(size, strips, s, IntegerTile::group);
}

void run_team(const Sweep& sweep, const Operand& a, Range lines, int team, Matrix& result,
              ColumnSums* sums) {
  const Index size = a.size();
  const double tile_seconds = sweep.seconds * real(sweep.depth) / real(a.length());
  const Index for_checkpoints = 1 + static_cast<Index>(tile_seconds / team / strip_seconds);
  const Index strips = team * std::max(for_checkpoints, team > 1 ? sweep.strips_per_thread : 1);
  const std::unique_ptr<TileProduct> product = sweep.make(result, team);
  Index tiles = 0;
  for_tiles(lines, sweep.depth, [&](Range piece) {
    product->begin(piece, piece.next(lines));
    parallel_for(team, team, [&](Index member) {
      const Range cols = share_of(size, team, member);
      if (cols.size > 0) product->load(member, cols, sums);
    });
    const bool flush = ++tiles % sweep.flush_every == 0 || piece.end() == lines.end();
    parallel_for(strips, team, [&](Index s) {
      const Range cols = strip_of(size, strips, s, team);
      if (cols.size == 0) return;
      if (for_checkpoints > 1) checkpoint();
      product->multiply(cols);
      if (flush) product->flush(cols);
    });
  });
}

}  // namespace

void Sweep::run(const Operand& a, Matrix& result, ColumnSums* sums) const {
  const Index size = a.size();
  const int threads = threads_for(seconds);
  if (threads == 1 || real(size) * real(size) * threads > most_private_cells ||
      a.length() < least_lines_per_thread * threads) {
    return run_team(*this, a, {0, a.length()}, threads, result, sums);
  }
  std::vector<Matrix> others(threads - 1);
  std::vector<ColumnSums> other_sums(threads - 1, ColumnSums(sums != nullptr ? size : 0));
  for_parts(a.length(), threads, [&](Index part, Range lines) {
    if (part == 0) return run_team(*this, a, lines, 1, result, sums);
    others[part - 1] = zero_square(size);
    run_team(*this, a, lines, 1, others[part - 1],
             sums != nullptr ? &other_sums[part - 1] : nullptr);
  });
  for (int part = 1; part < threads; ++part) {
    add_triangle(result, others[part - 1]);
    if (sums != nullptr) sums->merge(other_sums[part - 1]);
  }
}

Arithmetic quickest_arithmetic(Index order) {
  constexpr Index least_order = 64;  // below it, rounding a tile takes longer than it saves
  const bool has_kernel = kernels().integer.cross != nullptr;
  return has_kernel && order >= least_order ? Arithmetic::int16 : Arithmetic::float32;
}

void add_cross_product(Cross& total, const Source& source, const Frame& frame, Side side,
                       const Summation& summation, ColumnSums* sums) {
  const Operand a{source, frame, side};
  if (total.matrix.size() == 0) {
    require_square(a.size());
    total.matrix = zero_square(a.size());
  }
  const Index run = summation.arithmetic == Arithmetic::int16 ? choose_run(a, summation) : 0;
  if (run > 0) return add_integer_product(total, a, summation, run, sums);
  add_float_product(total, a, summation, sums);
}

}  // namespace eigenpca::detail
