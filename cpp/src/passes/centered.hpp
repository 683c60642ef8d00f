#pragma once

#include "data/operator.hpp"
#include "passes/passes.hpp"

namespace eigenpca::detail {

/// All that solvers see of the data: the matrix A (see Side), of the columns that are kept. As an
/// Operator it is A'A. Each call is a pass. `passes` and `options` must outlive it.
class Centered final : public Operator {
 public:
  /// `shape` says which side this is, and in which arithmetic it is multiplied.
  Centered(Passes& passes, const Options& options, std::shared_ptr<const Centring> centring,
           const Shape& shape, const Summation& summation);

  const Shape& shape() const { return shape_; }
  Side side() const { return shape_.transposed ? Side::samples : Side::features; }
  /// The same data from the other side.
  Centered transpose() const;

  /// From now on, products are in double; and if `strict`, as accurate as they can be.
  void use_double(bool strict);
  /// Takes off the exact means, where the frame's were summed in float. It is a pass.
  void recentre();

  Index size() const override { return shape_.size; }
  Matrix apply(const MatrixRef& v) const override;
  double seconds(Index width) const override;
  Index least_width(Index count) const override { return shape_.least_width(count); }

  /// apply(v), and the lower triangle of (A * v)' * (A * v), whose error is relative to its own
  /// entries, however small they are.
  std::pair<Matrix, Matrix> apply_with_gram(const MatrixRef& v) const;
  /// A * v
  Matrix times(const MatrixRef& v) const;
  Cross cross() const;
  /// The square R of a QR factorisation of A.
  Matrix triangle() const;

 private:
  Tally run(Job::Kind kind, Side side, const MatrixRef& v = Matrix()) const;

  Passes& passes_;
  const Options& options_;
  std::shared_ptr<const Centring> centring_;
  Shape shape_;
  Summation summation_;
  bool strict_ = false;
};

}  // namespace eigenpca::detail
