// The factors here were fitted to the sweep in bench/sweep.py.
#include "solvers/lanczos_schedule.hpp"

#include "base/parallel.hpp"
#include "solvers/costs.hpp"

namespace eigenpca::detail {
namespace {

/// Before so many steps, the Ritz values say nothing of the spectrum.
constexpr int first_ritz_step = 3;
/// The residual, and the further steps, that are assumed until all wanted pairs have appeared.
constexpr double early_residual = 1e-2;
constexpr double early_steps = 6;
/// Convergence speeds up as neighbours converge, so it takes this share of Chebyshev's steps.
constexpr double superlinearity = 0.7;
/// A value under so many times the mean of those after it lies in a bulk of noise.
constexpr double bulk_edge = 3;
/// How much the time already spent counts against a run: more while its goal is still growing.
constexpr double weight_of_spent = 0.3;
constexpr double weight_of_spent_unsure = 2;
/// A forecast reaches at most so many times the steps taken.
constexpr double horizon = 4;

}  // namespace

LanczosSchedule::LanczosSchedule(const Operator& op, const Krylov& krylov, const Request& request,
                                 Index count)
    : op_(op),
      krylov_(krylov),
      request_(request),
      guess_(std::max<Index>(count, 1)),
      next_ritz_(first_ritz_step) {}

double LanczosSchedule::step_seconds(Index size) const {
  return op_.seconds(krylov_.width()) + orthogonalize_seconds(op_.size(), size, krylov_.width());
}

double LanczosSchedule::ritz_seconds(Index size) const {
  const Index pairs = std::min(size, guess_ + krylov_.width());
  return subset_eigen_seconds(size, pairs, pairs);
}

Index LanczosSchedule::size_after(double steps) const {
  return std::min<Index>(op_.size(), krylov_.size() + std::llround(steps) * krylov_.width());
}

bool LanczosSchedule::is_time_for_ritz() {
  spent_ += step_seconds(krylov_.size());
  if (++step_ < next_ritz_ && !krylov_.complete()) return false;
  spent_ += ritz_seconds(krylov_.size());
  return true;
}

// Ritz values show a bulk only late, but the trace shows it at once.
bool LanczosSchedule::is_in_bulk(const RitzPairs& ritz) const {
  const Vector& values = ritz.pairs().values;
  const Index i = std::min({guess_, krylov_.size() / 3, values.size()}) - 1;
  if (i < 0) return false;
  const double rest = request_.total - ritz.sum_before(i);
  return rest > 1e-9 * ritz.top() && values[i] < bulk_edge * rest / real(krylov_.order() - i);
}

/// The factor by which a step shrinks the residuals, as a logarithm (Chebyshev's rate).
double LanczosSchedule::rate(const RitzPairs& ritz) const {
  const Vector& values = ritz.pairs().values;
  const Index width = krylov_.width();
  double gap = 1;
  if (ritz.has_all_wanted() && ritz.count() > 0) {
    const double beyond = values[std::min(ritz.count() + width, values.size()) - 1];
    gap = beyond > 0 ? values[ritz.count() - 1] / beyond - 1 : 1;
  }
  if (is_in_bulk(ritz)) {
    // Eigenvalue i lies (i / order)^(2/3) below the edge of the Marchenko-Pastur law.
    const auto depth = [&](Index i) { return 1.5 * std::pow(real(i) / real(op_.size()), 2.0 / 3); };
    gap = std::min(gap, depth(guess_ + width) - depth(guess_));
  }
  return std::acosh(1 + 2 * std::max(gap, 1e-6));
}

double LanczosSchedule::steps_left(const RitzPairs& ritz, std::optional<double> shortfall) const {
  // The basis needs twice the wanted vectors before the last of them can converge.
  const double to_fill =
      real(2 * guess_ - krylov_.size()) / real(krylov_.width()) + (shortfall ? 0 : early_steps);
  const double factor = shortfall.value_or(early_residual / request_.bound.residual);
  return std::max(to_fill, superlinearity * std::log(std::min(factor, 1 / epsilon)) / rate(ritz));
}

bool LanczosSchedule::is_worth_going_on(const RitzPairs& ritz, std::optional<double> shortfall,
                                        double seconds) {
  const Index size = krylov_.size();
  const bool unsure = ritz.count() < 0;
  guess_ = unsure ? std::max(guess_, size / 2) : std::max<Index>(ritz.count(), 1);
  const double steps = steps_left(ritz, shortfall);
  const Index last = size_after(std::min(steps, horizon * step_));
  const double ahead = steps * step_seconds((size + last) / 2) + ritz_seconds(last);
  if (ahead + (unsure ? weight_of_spent_unsure : weight_of_spent) * spent_ > seconds) return false;
  checkpoint(step_ / (step_ + steps));
  // If a Rayleigh-Ritz step costs many products, it is better to overshoot than to take another.
  const double price =
      ritz_seconds(size_after(std::min(steps, horizon / 2 * step_))) / step_seconds(size);
  const double to_overshoot = 1.2 * steps + price / 5;
  const double half_of_budget = seconds / step_seconds(size) / 2;
  next_ritz_ =
      step_ + 1 + static_cast<int>(std::min({to_overshoot, horizon * price, half_of_budget}));
  return true;
}

}  // namespace eigenpca::detail
