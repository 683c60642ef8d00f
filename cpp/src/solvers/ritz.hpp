// The Rayleigh-Ritz step of Lanczos, and the evidence that it gives (Parlett, The Symmetric
// Eigenvalue Problem, chapter 11).
#pragma once

#include "solvers/krylov.hpp"
#include "solvers/lanczos.hpp"

namespace eigenpca::detail {

class RitzPairs {
 public:
  /// `known` are the pairs that the basis is kept orthogonal to, and `guess` is about how many
  /// more are wanted.
  RitzPairs(const Krylov& krylov, const Request& request, const Spectrum& known, Index guess);

  /// The pairs that are wanted, after the known ones; -1 if that is not clear yet.
  Index count() const { return count_; }
  bool has_all_wanted() const { return count_ >= 0 && count_ < pairs_.vectors.cols(); }
  /// The Ritz values, and their vectors as coordinates in the basis.
  const Spectrum& pairs() const { return pairs_; }
  double top() const { return values_[0]; }
  /// The sum of the known values and of the first `count` Ritz values.
  double sum_before(Index count) const { return values_.head(known_ + count).sum(); }

  /// How many times too large the worst residual still is. It needs has_all_wanted().
  double shortfall(const LanczosLimits& limits) const;
  /// Whether an eigenvalue may be repeated more often than the block has shown, and its other
  /// copies would change the result.
  bool may_hide_copies() const;
  /// Whether the last wanted value is one of a cluster that fills the block.
  bool ends_in_cluster() const;

  /// How many vectors a thick restart should keep, or 0 if the basis has room to grow.
  Index restart_size() const;
  LanczosResult result() const;

 private:
  Index with_spares(Index count) const;
  /// So many values close together may be all that the block can show of a larger cluster.
  Index cluster_size() const;
  /// The least spread of so many values that include value i.
  double spread_around(Index i) const;
  double allowed_residual(Index i, double slack) const;
  double worst_residual() const;

  const Krylov& krylov_;
  const Request& request_;
  Index known_;
  Index count_ = -1;
  Vector values_;  // the known ones, then the Ritz values
  Spectrum pairs_;
  Vector residuals_;
};

}  // namespace eigenpca::detail
