// A small residual shows that a Ritz value is near some eigenvalue, not that it is the i-th. From a
// random start, a block of b vectors finds b directions of a cluster as quickly as it finds a lone
// eigenvalue. So a group of fewer Ritz values, set apart by much more than their residuals, hides
// nothing. A larger group may be part of a larger cluster, and is held to a stricter test.
#include "solvers/ritz.hpp"

namespace eigenpca::detail {
namespace {

/// A group counts as filling the block this many vectors early. The chance that a cluster which is
/// not resolved shows as resolved then falls as the cube of `resolution`.
constexpr Index spare_vectors = 3;
/// Values are told apart if they differ by this many residuals.
constexpr double resolution = 30;
/// The basis is restarted at so many times the wanted vectors, plus so many blocks.
constexpr Index capacity_factor = 3;
constexpr Index capacity_blocks = 16;

/// An eigenvalue that stands out by w from a cluster of the whole space still leaves a residual of
/// about w * sqrt(width / order), its weight in a random block. This is that factor, with a margin.
double visibility(const Krylov& krylov) {
  return std::sqrt(real(krylov.width()) / real(krylov.order())) / 4;
}

}  // namespace

RitzPairs::RitzPairs(const Krylov& krylov, const Request& request, const Spectrum& known,
                     Index guess)
    : krylov_(krylov),
      request_(request),
      known_(known.values.size()),
      values_(known_ + krylov.size()) {
  values_.head(known_) = known.values;
  Request local = request;
  local.expected = std::min(guess + krylov.width(), krylov.size());
  local.wanted = [&](const double* ritz, Index found) {
    values_.segment(known_, found) = Vector::Map(ritz, found);
    const Index wanted = request.wanted(values_.data(), known_ + found);
    count_ = wanted < 0 ? -1 : std::max<Index>(wanted - known_, 0);
    return count_ < 0 ? -1 : with_spares(count_);
  };
  pairs_ = krylov.ritz(local);
  local.wanted(pairs_.values.data(), pairs_.values.size());
  if (krylov.complete() && (count_ < 0 || count_ > krylov.size())) count_ = krylov.size();
  residuals_ = krylov.residuals(pairs_.vectors);
}

// One block more shows the gap after the wanted values. A restart keeps half as many again.
Index RitzPairs::with_spares(Index count) const {
  const Index width = krylov_.width();
  const bool full = krylov_.size() >= capacity_factor * count + capacity_blocks * width;
  return count + (full ? count / 2 + 2 * width : width);
}

Index RitzPairs::restart_size() const {
  if (!has_all_wanted() || with_spares(count_) == count_ + krylov_.width()) return 0;
  return std::min(pairs_.vectors.cols(), with_spares(count_));
}

Index RitzPairs::cluster_size() const {
  return std::max<Index>(krylov_.width() - spare_vectors, 2);
}

double RitzPairs::worst_residual() const {
  return count_ > 0 ? residuals_.head(count_).maxCoeff() / top() : 0;
}

double RitzPairs::spread_around(Index i) const {
  const Vector& values = pairs_.values;
  double spread = std::numeric_limits<double>::infinity();
  const Index size = cluster_size();
  for (Index first = std::max<Index>(i - size + 1, 0); first <= i; ++first) {
    const Index last = first + size - 1;
    spread = std::min(spread, last < values.size() ? values[first] - values[last] : 0);
  }
  return spread;
}

bool RitzPairs::ends_in_cluster() const {
  constexpr double cluster_width =
      1e-3;  // a bulk of noise is wider at any order that fits in memory
  return has_all_wanted() && count_ > 0 &&
         spread_around(count_ - 1) < cluster_width * pairs_.values[count_ - 1];
}

double RitzPairs::allowed_residual(Index i, double slack) const {
  const Vector& values = pairs_.values;
  // The error in a Ritz value is at most its residual r, and at most r^2 / gap.
  const double gap = std::max(values[i] - (values[count_] + residuals_[count_]), 0.0);
  const double if_alone = std::max(slack, std::sqrt(slack * gap) / 2);
  return std::min(if_alone, std::max(spread_around(i) / resolution, visibility(krylov_) * slack));
}

double RitzPairs::shortfall(const LanczosLimits& limits) const {
  double worst = worst_residual() / (limits.strictness * request_.bound.residual);
  for (Index i = 0; i < count_; ++i) {
    const double slack = request_.slack(pairs_.values[i] + residuals_[i], top());
    const bool spoiled =
        i > 0 && slack < limits.rounding.error(pairs_.values[i], pairs_.values[0], top());
    if (!spoiled) worst = std::max(worst, residuals_[i] / allowed_residual(i, slack));
  }
  if (request_.threshold > 0) {
    // The first value that is not wanted must show that nothing above the threshold is still to
    // come.
    const double distance = std::max(request_.threshold - pairs_.values[count_],
                                     request_.slack(request_.threshold, top()));
    worst = std::max(worst, residuals_[count_] / (visibility(krylov_) * distance));
  }
  return worst;
}

bool RitzPairs::may_hide_copies() const {
  const Vector& values = pairs_.values;
  const Index size = cluster_size();
  for (Index i = 0; i + size <= count_; ++i) {
    const double slack = request_.slack(values[i], top());
    const double blur = slack + resolution * residuals_.segment(i, size).maxCoeff();
    const double displaced = request_.threshold > 0 ? request_.threshold : values[count_ - 1];
    if (values[i] - values[i + size - 1] <= blur && values[i] - displaced > slack) return true;
  }
  return false;
}

LanczosResult RitzPairs::result() const {
  const Index vectors = std::min(pairs_.vectors.cols(), count_ + krylov_.width());
  const Index values = krylov_.complete() ? pairs_.values.size() : vectors;
  const auto coordinates = pairs_.vectors.leftCols(vectors);
  return {{values_.head(known_ + values), krylov_.vectors(coordinates), Solver::lanczos,
           worst_residual(), true, values - count_},
          krylov_.rounding(coordinates)};
}

}  // namespace eigenpca::detail
