#include "stats/shorth.hpp"

#include "stats/quantiles.hpp"

namespace eigenpca::detail {

Spread1d shortest_interval(const Array& values, Index count) {
  Array sorted = values;
  std::sort(sorted.begin(), sorted.end());
  const Index starts = values.size() - count + 1;
  Index first = 0;
  const double half = (sorted.tail(starts) - sorted.head(starts)).minCoeff(&first) / 2;
  return {sorted[first] + half, half};
}

Spread1d robust_normal(const Array& values, Index count) {
  constexpr double reach = 2.5;          // deviations: the customary cut for reweighting
  constexpr double truncated = 0.95460;  // the deviation of a standard normal within that reach
  constexpr int rounds = 3;
  Spread1d fit = shortest_interval(values, count);
  fit.scale /= normal_quantile(0.5 + real(count) / real(2 * values.size() + 2));
  for (int round = 0; round < rounds && fit.scale > 0; ++round) {
    const Values<bool> near = (values - fit.centre).abs() <= reach * fit.scale;
    const double size = real(near.count());
    if (size < real(count)) break;
    fit.centre = near.select(values, 0).sum() / size;
    fit.scale = std::sqrt(near.select(values - fit.centre, 0).square().sum() / size) / truncated;
  }
  return fit;
}

}  // namespace eigenpca::detail
