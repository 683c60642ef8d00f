#pragma once

#include "data/operator.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

/// A block Krylov basis, kept fully orthogonal, and the operator's projection on it.
class Krylov {
 public:
  /// The search stays orthogonal to the orthonormal columns of `locked`.
  /// The first block is `start`, or random if that is empty.
  Krylov(const Operator& op, const Matrix& locked, Index width, const Matrix& start);

  Index size() const { return size_; }
  Index width() const { return width_; }
  /// The dimension of the space that is searched.
  Index order() const { return op_.size() - locked_; }
  /// The basis spans all that is left of the space, so its Ritz pairs are exact.
  bool complete() const { return next_ == 0; }

  /// One product with the operator, which adds a block.
  void extend();

  /// The Ritz pairs that `request` wants; the vectors are coordinates in the basis.
  Spectrum ritz(const Request& request) const;
  Vector residuals(const Matrix& coordinates) const;
  /// The typical error that products left in each of these Ritz pairs. The projection of an exact
  /// operator would be symmetric, so how far it is not measures their rounding.
  Vector rounding(const MatrixRef& coordinates) const;
  /// The locked vectors, followed by those with these coordinates.
  Matrix vectors(const MatrixRef& coordinates) const;

  /// Shrinks the basis to the first `keep` Ritz vectors (thick restart; Wu and Simon, 2000).
  void restart(const Spectrum& ritz, Index keep);

 private:
  const Operator& op_;
  Index locked_;
  Index width_;
  Index size_ = 0;
  Index next_;         // the width of the block that is next to be multiplied
  Index coupled_ = 0;  // the first basis vector that the next block's product is not orthogonal to
  Matrix basis_;       // locked vectors, the basis, the next block, spare room
  Matrix projection_;  // lower triangle
  Matrix coupling_;    // of the next block with the last one's product
  Vector rounding_;    // for each basis vector
};

}  // namespace eigenpca::detail
