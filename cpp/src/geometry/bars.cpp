#include "geometry/bars.hpp"

#include "base/parallel.hpp"

namespace eigenpca::detail::geometry {
namespace {

constexpr int most_rounds = 25;
/// EM stops when a round adds less than this to the log-likelihood of a point.
constexpr double least_likelihood_gain = 1e-4;
/// A part whose log-density is this far below the greatest gets no share of a point.
constexpr double negligible = 12;
/// Two parts may be one bar if together they have at most this many times the variance across.
constexpr double in_line = 2;
/// The length that two Gaussian ends amount to, in their deviations: the root of 2 pi.
constexpr double ends = 2.5066282746310002;

}  // namespace

double Bars::Bar::length() const { return high - low + ends; }

void Bars::Bar::set_ends(double first, double second) {
  low = std::min(first, second);
  high = std::max(first, second);
  log_peak = std::log(sums.weight() / (length() * pose.values[1] * std::sqrt(pose.values[2])));
}

double Bars::Bar::log_density(const Vec3& point) const {
  Vec3 place = place_of(point);
  place[0] -= std::clamp(place[0], low, high);
  return log_peak - 0.5 * place.squaredNorm();
}

void Bars::Claim::add(const Bar& bar, const Vec3& point, double share) {
  sums.add(point.x(), point.y(), point.z(), share);
  const double along = bar.place_of(point)[0];
  const double past = along - std::clamp(along, bar.low, bar.high);
  if (past == 0) return;
  beyond[past > 0 ? 1 : 0] += share;
  pull[past > 0 ? 1 : 0] += share * std::abs(past);
}

// By moments. The ends fall off as the sides do, and a bar of no length is a Gaussian.
Bars::Bar Bars::bar_of(const Scatter& sums) const {
  Pose pose{spectrum_of(sums.covariance(sums.weight())), sums.mean()};
  pose.values.array() += blur_;
  if (dims_ == 2) pose.values[2] = 1;
  const Vec3 deviations = Vec3(pose.values[1], pose.values[1], pose.values[2]).cwiseSqrt();
  Bar bar{sums, pose, deviations.cwiseInverse().asDiagonal() * pose.axes};
  const double half =
      (std::sqrt(12 * (pose.values[0] / pose.values[1] - 1) + ends * ends) - ends) / 2;
  bar.set_ends(-half, half);
  return bar;
}

// Moments place an end only to a few percent of the length, which would hand a whole junction to
// another bar. A Newton step on the likelihood moves it until the points beyond it pull as hard as
// the bar's thinning holds it back.
Bars::Bar Bars::refit(const Bar& bar, const Claim& claim) const {
  const double density = claim.sums.weight() / bar.length();
  const auto step = [&](int end) {
    return (claim.pull[end] - density) / std::max(claim.beyond[end], density);
  };
  Bar next = bar_of(claim.sums);
  next.set_ends(next.place_of(bar.point_at(bar.low - step(0)))[0],
                next.place_of(bar.point_at(bar.high + step(1)))[0]);
  return next;
}

/// Expectation-maximisation. Returns the log-likelihood, less a constant.
double Bars::settle(const Cloud& sample, Mixture& bars) const {
  double likelihood = -infinity;
  for (int round = 0; round < most_rounds; ++round) {
    checkpoint();
    std::vector<Claim> claims(bars.size());
    Array shares(bars.size());
    double next = 0;
    for (Index i = 0; i < sample.size(); ++i) {
      const Vec3 point = sample.point(i);
      for (Index b = 0; b < shares.size(); ++b) shares[b] = bars[b].log_density(point);
      const double top = shares.maxCoeff();
      for (double& share : shares)
        share = share == top ? 1 : share < top - negligible ? 0 : std::exp(share - top);
      const double sum = shares.sum();
      next += sum > 1 ? top + std::log(sum) : top;
      for (Index b = 0; b < shares.size(); ++b) {
        if (shares[b] > 0) claims[b].add(bars[b], point, shares[b] / sum);
      }
    }
    const double gain = next - likelihood;
    likelihood = next;
    if (std::abs(gain) < least_likelihood_gain * real(sample.size())) break;
    Mixture fitted;
    for (std::size_t b = 0; b < bars.size(); ++b) {
      if (claims[b].sums.weight() >= 1) fitted.push_back(refit(bars[b], claims[b]));
    }
    bars = std::move(fitted);
  }
  return likelihood;
}

// Where each point had to belong to one part, the bar that took a crossing cut the other in two.
bool Bars::join_two(const Cloud& sample, double& likelihood) {
  // Arms are not quite even, so two bars always fit one of them a little better.
  constexpr double unevenness = 0.1;
  for (std::size_t b = 1; b < bars_.size(); ++b) {
    for (std::size_t a = 0; a < b; ++a) {
      const Bar joined = bar_of(bars_[a].sums + bars_[b].sums);
      if (joined.pose.values[1] >
          in_line * std::max(bars_[a].pose.values[1], bars_[b].pose.values[1]))
        continue;
      // A gap that leaves much of the joined bar empty is not worth a trial.
      if (joined.log_peak < std::min(bars_[a].log_peak, bars_[b].log_peak) - 0.5) continue;
      Mixture trial = bars_;
      trial[a] = joined;
      trial.erase(trial.begin() + static_cast<Index>(b));
      const double fewer = settle(sample, trial);
      if (fewer + part_penalty(dims_, sample.size()) + unevenness * joined.sums.weight() <
          likelihood)
        continue;
      bars_ = std::move(trial);
      likelihood = fewer;
      return true;
    }
  }
  return false;
}

Bars::Bars(const Cloud& sample, const Parts& parts, double blur) : dims_(sample.dims), blur_(blur) {
  // A bar gives up what is not its own sooner than it takes what is, so each starts too long.
  constexpr double head_start = 2;
  for (const Scatter& part : parts) {
    Bar& bar = bars_.emplace_back(bar_of(part));
    bar.set_ends(bar.low - head_start, bar.high + head_start);
  }
  if (bars_.size() == 1) return;
  // With more parts than this, the trials would take far longer than all the rest.
  constexpr std::size_t most_to_join = 24;
  double likelihood = settle(sample, bars_);
  while (bars_.size() <= most_to_join && join_two(sample, likelihood));
}

Index Bars::likeliest(const Vec3& point) const {
  std::size_t best = 0;
  double top = -infinity;
  for (std::size_t b = 0; b < bars_.size(); ++b) {
    const double density = bars_[b].log_density(point);
    best = density > top ? b : best;
    top = std::max(top, density);
  }
  return static_cast<Index>(best);
}

double Bars::remoteness(const Vec3& point) const {
  double least = infinity;
  for (const Bar& bar : bars_) {
    const Vec3 place = bar.pose.axes * (point - bar.pose.mean);
    least = std::min(least, place.cwiseAbs2().cwiseQuotient(bar.pose.values).sum());
  }
  return least;
}

}  // namespace eigenpca::detail::geometry
