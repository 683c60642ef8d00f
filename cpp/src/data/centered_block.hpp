#pragma once

#include <optional>

#include "data/cross_product.hpp"
#include "data/shape.hpp"
#include "data/sparse_products.hpp"

namespace eigenpca::detail {

/// How products with a few vectors are computed.
struct Precision {
  Arithmetic arithmetic = Arithmetic::float64;  ///< Sums are in double in any case.
  /// Every value is centred before it is multiplied, even near the origin, so that the error in
  /// each column is relative to that column's own spread.
  bool strict = false;
};

/// Products with data in memory, as the matrix A (see Side), which is made tile by tile as it is
/// read. The source and the frame must outlive it. One thread may use it at a time.
class CenteredBlock {
 public:
  CenteredBlock(const Source& source, const Frame& frame) : source_(source), frame_(frame) {}

  /// A * v
  Matrix times(Side side, const MatrixRef& v, Precision precision) const;
  /// A' * (A * v). `gram`, if given, gets the lower triangle of (A * v)' * (A * v), whose error is
  /// relative to its own entries, however small they are.
  Matrix apply(Side side, const MatrixRef& v, Precision precision, Matrix* gram = nullptr) const;
  /// Adds A'A to `total`, which may be empty.
  void add_cross(Cross& total, Side side, const Summation& summation) const;

 private:
  Shape shape(Side side, Arithmetic arithmetic) const;
  const SparseProducts& sparse() const;

  const Source& source_;
  const Frame& frame_;
  mutable std::optional<SparseProducts> sparse_;
};

}  // namespace eigenpca::detail
