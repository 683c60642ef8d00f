#include "base/memory.hpp"
#include "data/cross_sweep.hpp"

namespace eigenpca::detail {
namespace {

/// A triangle for each thread needs no waiting, but more cells than this leave the last cache.
constexpr double most_private_cells = 2.2e6;
constexpr Index least_lines_per_thread = 32;
/// The longest that a thread goes without a checkpoint.
constexpr double strip_seconds = 0.1;

/// Rounds a place among `size` columns to where the kernels' blocks begin.
Index aligned(double place, Index size) {
  constexpr Index group = IntegerTile::group;
  return std::min<Index>(size, std::llround(place / group) * group);
}

/// Strip `s` of a lower triangle's columns, cut so that the strips have equal areas.
Range strip_of(Index size, Index strips, Index s) {
  const auto edge = [&](Index k) {
    return k == strips ? size
                       : aligned(real(size) * (1 - std::sqrt(1 - real(k) / real(strips))), size);
  };
  return {edge(s), edge(s + 1) - edge(s)};
}

/// The columns that one thread of a team loads.
Range share_of(Index size, Index team, Index member) {
  const auto edge = [&](Index k) {
    return k == team ? size : aligned(real(size) * real(k) / real(team), size);
  };
  return {edge(member), edge(member + 1) - edge(member)};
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
    product->begin(piece, strips == 1 ? piece.next(lines) : Range{});
    parallel_for(team, team, [&](Index member) {
      const Range cols = share_of(size, team, member);
      if (cols.size > 0) product->load(member, cols, sums);
    });
    const bool flush = ++tiles % sweep.flush_every == 0 || piece.end() == lines.end();
    parallel_for(strips, team, [&](Index s) {
      const Range cols = strip_of(size, strips, s);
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
    run_team(*this, a, lines, 1, others[part - 1].setZero(size, size),
             sums != nullptr ? &other_sums[part - 1] : nullptr);
  });
  for (int part = 1; part < threads; ++part) {
    result.triangularView<Eigen::Lower>() += others[part - 1];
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
    total.matrix.setZero(a.size(), a.size());
  }
  const Index run = summation.arithmetic == Arithmetic::int16 ? choose_run(a, summation) : 0;
  if (run > 0) return add_integer_product(total, a, summation, run, sums);
  add_float_product(total, a, summation, sums);
}

}  // namespace eigenpca::detail
