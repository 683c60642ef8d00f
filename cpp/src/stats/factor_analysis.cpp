#include "stats/factor_analysis.hpp"

#include <cmath>
#include <optional>
#include <vector>

#include "base/parallel.hpp"
#include "base/random.hpp"

namespace eigenpca::detail {
namespace {

constexpr int most_rounds = 1000;
constexpr int most_trial_rounds = 60;
/// A round's cost grows with the square of the rank.
constexpr Index largest_rank = 64;

/// When to stop: after `rounds`, or a round that moves the parameters by under `movement`, or an
/// accelerated step that gains under `gain` in log-likelihood.
struct Stop {
  int rounds;
  double movement;
  double gain = -std::numeric_limits<double>::infinity();
};

double movement(const Factors& from, const Factors& to) {
  return std::max((to.table - from.table).topRows(from.rank() + 1).cwiseAbs().maxCoeff(),
                  (to.noise().sqrt() - from.noise().sqrt()).abs().maxCoeff());
}

/// EM, accelerated by SQUAREM (Varadhan and Roland, 2008): two rounds are extrapolated, and a third
/// steadies the result. The longest step that is allowed grows with success and shrinks with
/// failure.
FactorFit iterate(const Incomplete& data, Factors factors, const Stop& stop) {
  constexpr double growth = 4;
  constexpr double allowed_loss = 1;  // the priors trade a little likelihood away
  double longest = growth;
  double reached = -std::numeric_limits<double>::infinity();
  for (int rounds = 0; rounds < stop.rounds; rounds += 3) {
    checkpoint();
    const EmRound first = em_round(data, factors);
    EmRound second = em_round(data, first.next);
    if (movement(first.next, second.next) <= stop.movement ||
        second.log_likelihood - reached < stop.gain) {
      return {std::move(second.next), second.log_likelihood, true};
    }
    reached = second.log_likelihood;
    const Matrix step = first.next.table - factors.table;
    const Matrix bend = second.next.table - first.next.table - step;
    const double length = std::clamp(step.norm() / bend.norm(), 1.0, longest);
    EmRound third = em_round(data, {factors.table + 2 * length * step + length * length * bend});
    const bool accepted =
        third.log_likelihood >= reached - allowed_loss && third.next.table.allFinite();
    factors = std::move(accepted ? third.next : second.next);
    if (!accepted) longest = std::max(length / growth, 1.0);
    if (accepted && length == longest) longest *= growth;
  }
  return {std::move(factors), reached, false};
}

Factors starting_factors(const Matrix& start, Index rank) {
  constexpr double least_starting_noise = 0.1;
  Factors factors{Matrix::Zero(rank + 2, start.cols())};
  factors.table.topRows(rank) = start.topRows(rank);
  factors.table.row(rank + 1) =
      (1 - start.topRows(rank).colwise().squaredNorm().array()).max(least_starting_noise).log();
  return factors;
}

/// Finds the rank with the best Bayesian information criterion (Schwarz, 1978).
class RankSearch {
 public:
  RankSearch(const Incomplete& data, const Matrix& start)
      : data_(data),
        start_(start),
        // A factor of pure noise gains about 1 for each loading, so few rows must not pay less.
        price_(std::max(std::log(data.weights.sum()), 3.0) / 2) {}

  /// The rank grows by half until that stops paying. The gaps on both sides of the best are then
  /// halved, down to an eighth of it.
  Factors run() {
    Index below = 0;
    Index above = 0;
    improves(0);
    while (above < start_.rows()) {
      const Index best = best_.rank();
      above = std::min(best + std::max<Index>(best / 2, 1), start_.rows());
      if (!improves(above)) break;
      below = best;
    }
    for (;;) {
      const Index best = best_.rank();
      const bool upward = above - best > best - below;
      const Index gap = upward ? above - best : best - below;
      if (gap <= std::max<Index>(best / 8, 1)) return best_;
      const Index rank = upward ? best + gap / 2 : best - gap / 2;
      if (improves(rank)) {
        (upward ? below : above) = best;
      } else {
        (upward ? above : below) = rank;
      }
    }
  }

 private:
  bool improves(Index rank) {
    const double d = real(start_.cols());
    constexpr double negligible = 0.01;  // of the price of a factor
    FactorFit trial = iterate(data_, starting_factors(start_, rank),
                              {most_trial_rounds, 0, negligible * price_ * d});
    // A rotation is free, and no number of factors can explain more than every correlation.
    const double loadings = std::min(real(rank) * (d - real(rank - 1) / 2), d * (d - 1) / 2);
    const double score = trial.log_likelihood - price_ * loadings;
    if (best_.table.size() > 0 && !(score > best_score_)) return false;
    best_ = std::move(trial.factors);
    best_score_ = score;
    return true;
  }

  const Incomplete& data_;
  const Matrix& start_;
  double price_;  // in log-likelihood, of one parameter
  Factors best_;
  double best_score_ = 0;
};

/// Some rows at random, if there are far more than it takes to see the factors.
std::optional<Incomplete> sample_of(const Incomplete& data) {
  const double enough = std::max(20000.0, 20 * real(data.values.rows()));
  const double share = enough / real(data.values.cols());
  if (share > 0.5) return std::nullopt;
  Random random;
  std::vector<Index> rows;
  for (Index i = 0; i < data.values.cols(); ++i) {
    if (random.uniform() < share) rows.push_back(i);
  }
  return Incomplete(data.values(Eigen::placeholders::all, rows), data.weights(rows));
}

}  // namespace

Index most_factors(const Incomplete& data) {
  const double n = real(data.values.cols());
  const double d = real(data.values.rows());
  // A typical column keeps a third of its values for the noise.
  const double by_values = std::min(data.observed.mean(), n) * 2 / 3 - 1;
  // A round holds d * r^2 numbers: at most 256 MB, or four times the data.
  const double by_memory = std::sqrt(std::max(0x1p25 / d, 4 * n));
  return std::clamp<Index>(static_cast<Index>(std::min({d - 1, by_values, by_memory})), 0,
                           largest_rank);
}

FactorFit fit_factors(const Incomplete& data, const Matrix& start, double tolerance) {
  const std::optional<Incomplete> sample = sample_of(data);
  return iterate(data, RankSearch(sample ? *sample : data, start).run(), {most_rounds, tolerance});
}

}  // namespace eigenpca::detail
