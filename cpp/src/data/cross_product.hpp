#pragma once

#include "base/arithmetic.hpp"
#include "data/column_sums.hpp"
#include "data/noise.hpp"
#include "data/tiles.hpp"

namespace eigenpca::detail {

/// How A'A is summed.
struct Summation {
  /// Arithmetic::int16 gives way to float32 if a sample shows that it would be too coarse.
  Arithmetic arithmetic = Arithmetic::float64;
  /// The entries of A are whole numbers within +-255, and the product is then exact.
  bool bytes = false;
  /// Nothing can refine the result, so sums in double are kept short.
  bool final = false;
  /// The leading vectors will be corrected by exact products, so 16 bits are enough in any case.
  bool corrected = false;
  /// What will be done to the columns afterwards. It bears only on the choice of arithmetic.
  enum class Then : std::uint8_t { nothing, undo_units, standardize } then = Then::nothing;
  Index length = 0;        ///< The rows of all of A, if this is a part of it.
  std::uint64_t seed = 0;  ///< Each part of A needs its own.
};

/// Adds A'A to `total`, which may be empty, in one threaded pass over tiles. If `sums` is given
/// (for the features side only), the same pass adds up the columns.
void add_cross_product(Cross& total, const Source& source, const Frame& frame, Side side,
                       const Summation& summation, ColumnSums* sums = nullptr);

/// The same in double, straight into the lower triangle of `total`, on the features side.
void add_exact_product(Matrix& total, const Source& source, const Frame& frame);

/// The cheapest arithmetic for A'A of this order, on this CPU.
Arithmetic quickest_arithmetic(Index order);

constexpr bool is_byte(Type type) {
  return type == Type::int8 || type == Type::uint8 || type == Type::boolean;
}

}  // namespace eigenpca::detail
