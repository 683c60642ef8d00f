#include "geometry/bars.hpp"

#include "base/parallel.hpp"

namespace eigenpca::detail::geometry {
namespace {

constexpr int most_rounds = 25;
/// EM stops when a round adds less than this to the log-likelihood of a point.
constexpr double settled = 3e-4;
/// A part whose log-density is this far below the greatest gets no share of a point.
constexpr double negligible = 12;
/// Two parts may be one bar if together they have at most this many times the variance across.
constexpr double in_line = 2;

}  // namespace

double Bars::Bar::log_density(const Vec3& point) const {
  Vec3 place = whiten * (point - pose.mean);
  place[0] = std::max(std::abs(place[0]) - half, 0.0);
  return log_peak - 0.5 * place.squaredNorm();
}

// By moments. The ends fall off as the sides do, and a bar of no length is a Gaussian.
Bars::Bar Bars::bar_of(const Scatter& sums) const {
  Pose pose{spectrum_of(sums.covariance(sums.weight())), sums.mean()};
  pose.values.array() += blur_;
  if (dims_ == 2) pose.values[2] = 1;
  const Vec3 deviations = Vec3(pose.values[1], pose.values[1], pose.values[2]).cwiseSqrt();
  const double ends = std::sqrt(2 * pi);
  const double length = std::sqrt(12 * (pose.values[0] / pose.values[1] - 1) + ends * ends);
  return {sums, pose, deviations.cwiseInverse().asDiagonal() * pose.axes, (length - ends) / 2,
          std::log(sums.weight() / (length * deviations.prod()))};
}

/// Expectation-maximisation. Returns the log-likelihood, less a constant.
double Bars::settle(const Cloud& sample, Mixture& bars) const {
  double likelihood = -infinity;
  for (int round = 0; round < most_rounds; ++round) {
    checkpoint();
    Parts parts(bars.size());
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
        if (shares[b] > 0) parts[b].add(point.x(), point.y(), point.z(), shares[b] / sum);
      }
    }
    const double gain = next - likelihood;
    likelihood = next;
    if (std::abs(gain) < settled * real(sample.size())) break;
    bars.clear();
    for (const Scatter& part : parts) {
      if (part.weight() >= 1) bars.push_back(bar_of(part));
    }
  }
  return likelihood;
}

// Where each point had to belong to one part, the bar that took a crossing cut the other in two.
bool Bars::join_two(const Cloud& sample, double& likelihood) {
  // Arms are not quite even, so two bars always fit one of them a little better.
  constexpr double unevenness = 0.03;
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
  for (const Scatter& part : parts) bars_.push_back(bar_of(part));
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
