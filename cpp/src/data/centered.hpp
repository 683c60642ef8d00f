#pragma once

#include <optional>

#include "data/operator.hpp"
#include "data/shape.hpp"
#include "data/sparse_products.hpp"
#include "data/tiles.hpp"

namespace eigenpca::detail {

Shape shape_of(const Source& source, Side side, bool single);

/// All that solvers see of the data: the matrix A (see Side), made tile by tile as it is read.
/// As an Operator it is A'A. The source and the frame must outlive it.
class Centered final : public Operator {
 public:
  /// If `single`, products are computed in float and summed in double.
  Centered(const Source& source, const Frame& frame, Side side, bool single);

  const Shape& shape() const { return shape_; }
  /// From now on, products are as accurate as they can be.
  void start_refining() {
    shape_.single = false;
    refining_ = true;
  }

  Index size() const override { return shape_.size; }
  Matrix apply(const MatrixRef& v) const override { return apply(v, nullptr); }
  double seconds(Index width) const override {
    return shape_.apply_seconds(width) / thread_limit();
  }
  Index least_width(Index count) const override { return shape_.least_width(count); }

  /// A' * (A * v). `gram`, if given, gets the lower triangle of (A * v)' * (A * v), whose error is
  /// relative to its own entries, however small they are.
  Matrix apply(const MatrixRef& v, Matrix* gram) const;
  /// A * v
  Matrix times(const MatrixRef& v) const;
  /// The lower triangle of A'A.
  Matrix cross() const;
  /// The square R of a QR factorisation of A.
  Matrix triangle() const;

 private:
  const SparseProducts& sparse() const;
  template <class T>
  Matrix multiply(const MatrixRef& v, bool back, Matrix* gram) const;

  const Source& source_;
  const Frame& frame_;
  Side side_;
  Shape shape_;
  bool refining_ = false;
  mutable std::optional<SparseProducts> sparse_;
};

}  // namespace eigenpca::detail
