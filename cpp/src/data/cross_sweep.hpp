// How threads share a pass that sums A'A, whatever its arithmetic.
#pragma once

#include <memory>

#include "data/cross_product.hpp"

namespace eigenpca::detail {

/// Multiplies one tile after another by itself. The threads of a team share one of these: each
/// loads some of a tile's columns, and then each takes strips of the result's lower triangle.
class TileProduct {
 public:
  TileProduct() = default;
  TileProduct(const TileProduct&) = delete;
  TileProduct& operator=(const TileProduct&) = delete;
  virtual ~TileProduct() = default;

  /// Makes room for the tile of these rows of A. `next` are those that follow.
  virtual void begin(Range lines, Range next) = 0;
  /// Loads some of its columns on thread `member`, and adds them to `sums` if that is given.
  virtual void load(Index member, Range cols, ColumnSums* sums) = 0;
  /// Adds a strip of its product to the running sums.
  virtual void multiply(Range cols) = 0;
  /// Moves a strip of the running sums into the result.
  virtual void flush(Range cols) = 0;
};

struct Sweep {
  Index depth;        ///< The rows of a tile.
  Index flush_every;  ///< The tiles between flushes.
  double seconds;     ///< The whole pass, on one core.
  /// Makes a TileProduct that adds to `result`, for a team of so many threads.
  FunctionRef<std::unique_ptr<TileProduct>(Matrix& result, int team)> make;
  /// Short strips keep a team busy when its cores run at different speeds, unless each has a cost
  /// of its own.
  Index strips_per_thread = 1;

  void run(const Operand& a, Matrix& result, ColumnSums* sums) const;
};

/// The two implementations. Each adds to total.matrix, which has the right size.
void add_float_product(Cross& total, const Operand& a, const Summation& summation,
                       ColumnSums* sums);
void add_integer_product(Cross& total, const Operand& a, const Summation& summation, Index run,
                         ColumnSums* sums);

/// The rows that may share a step if 16-bit rounding is to meet the bound, judged from a sample of
/// A; or 0 if no run is short enough. Only the time depends on it: the real error is found later.
Index choose_run(const Operand& a, const Summation& summation);

}  // namespace eigenpca::detail
