#include "stats/scaling.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "kernels/triangle.hpp"

namespace eigenpca::detail {
namespace {

/// The square of a smaller deviation, or the product of two of its inverses, is out of range.
constexpr double least_deviation = 1e-150;

/// The deviation of the values that were seen in a column, in the moments' units.
double deviation_of(const Measured& measured, Missing missing, Index j) {
  const bool filled_by_mean = missing == Missing::mean || missing == Missing::iterative;
  const double weight = filled_by_mean && measured.census.missing > 0 ? measured.census.observed[j]
                                                                      : measured.moments.weight;
  // Rows that weigh little together have no unbiased variance, so theirs goes on from that of two.
  const double freedom = weight >= 2 ? weight - 1 : weight / 2;
  return weight > 0 ? std::sqrt(measured.moments.squares[j] / freedom) : 0;
}

/// How much a constant varies if it was computed in two ways; standardising must not blow that up.
/// Integers are exact, and a table may hold 64-bit ones, such as nanoseconds, beside its floats.
double jitter(const Moments& m, Index j, Storage storage) {
  const double mean = std::abs(m.shift[j] / m.unit[j]);
  const bool whole = storage == Storage::integer || (mean >= 0x1p52 && mean <= 0x1p64);
  return std::max(whole ? 0 : 2 * epsilon * std::abs(m.shift[j]), least_deviation);
}

/// That of allele counts under Hardy-Weinberg equilibrium (Patterson, Price and Reich, 2006).
double binomial_deviation(double mean, Index column) {
  if (!(mean >= 0 && mean <= 2)) {
    refuse("standardize='binomial' takes allele counts from 0 to 2, but column ", column,
           " has the mean ", mean, ". If a code marks gaps, pass it as missing_values.");
  }
  const double p = mean / 2;
  return p > 0 && p < 1 ? std::sqrt(2 * p * (1 - p)) : 1;
}

}  // namespace

Scaling::Scaling(const Measured& measured, const Options& options, Storage storage,
                 Index first_column)
    : moments(measured.moments),
      center(options.center),
      scale(moments.cols()),
      empty(measured.census.empty_columns()) {
  const Moments& m = moments;
  const Standardize::Rule rule = options.standardize.rule;
  const bool by_deviation = rule == Standardize::deviation || rule == Standardize::pareto;
  Array divisors(m.cols());
  for (Index j = 0; j < m.cols(); ++j) {
    const double deviation = deviation_of(measured, options.missing, j);
    const bool is_constant = deviation <= (by_deviation ? jitter(m, j, storage) : 0);
    if (is_constant) constant.push_back(j);
    scale[j] = 1;
    if (rule == Standardize::given) scale[j] = options.standardize.divisors[first_column + j];
    if (rule == Standardize::binomial)
      scale[j] = binomial_deviation(m.shift[j] / m.unit[j], first_column + j);
    if (rule == Standardize::pareto && !is_constant)
      scale[j] = std::sqrt(deviation) / std::sqrt(m.unit[j]);
    divisors[j] = scale[j] * m.unit[j];
    if (rule == Standardize::deviation && !is_constant) {
      scale[j] = deviation / m.unit[j];
      divisors[j] = deviation;
    }
  }
  scale(empty) = 1;
  if (measured.census.missing > 0)
    fill = options.missing == Missing::zero ? Array(-m.shift) : m.offset;
  set_gains(divisors);
}

Scaling::Scaling(const Measured& measured, const Options& options, const Scaling& unclipped)
    : moments(measured.moments),
      center(options.center),
      scale(unclipped.scale),
      constant(unclipped.constant),
      empty(unclipped.empty) {
  const Frame read = unclipped.clipping_frame(options.clip);
  const Array moved = read.shift - moments.shift;
  if (read.fill.size() > 0) fill = read.fill + moved;
  low = read.low + moved;
  high = read.high + moved;
  set_gains(scale * moments.unit);
}

void Scaling::set_gains(const Array& divisors) {
  const Moments& m = moments;
  const double freedom = m.weight - 1;
  Array spread = (m.squares / freedom).sqrt();
  spread(constant) = 0;
  for (Index j = 0; j < m.cols() && !center; ++j)
    spread[j] = std::hypot(spread[j], m.shift[j] * std::sqrt(m.weight / freedom));
  gain = (spread > 0).select(divisors.inverse(), 0);
  const double largest = (spread * gain).maxCoeff();
  if (!std::isfinite(largest) || (largest == 0 && (spread > 0).any()))
    refuse("The divisors in standardize take the data out of the range of float64. Rescale them.");
  if (largest > 0) unit = unit_for(largest);
  gain *= unit;
  gain = (spread * gain > least_deviation).select(gain, 0);
  diagonal = (spread * gain).square();
  const Index live = (gain > 0).count();
  const Index lost_to_mean = center ? 1 : 0;
  max_rank = std::min(live, m.rows - lost_to_mean);
  repeated_rank =
      std::max(max_rank,
               static_cast<Index>(std::min(real(live), std::round(m.weight) - real(lost_to_mean))));
}

std::vector<Index> Scaling::live_columns() const {
  std::vector<Index> live;
  live.reserve((gain != 0).count());
  for (Index j = 0; j < gain.size(); ++j) {
    if (gain[j] != 0) live.push_back(j);
  }
  return live;
}

Frame Scaling::frame() const {
  // Beyond this range of units, folding them into a product in float could overflow.
  constexpr double moderate = 0x1p30;
  constexpr double least_values_in_place = 1e4;  // on fewer, the test costs more than it saves
  Frame f{moments.unit, moments.shift, gain / std::sqrt(moments.weight - 1), {}, fill, low, high};
  f.bias = center ? Array(-moments.offset * f.gain) : Array(moments.shift * f.gain);
  f.near_origin = real(moments.rows) * real(moments.cols()) > least_values_in_place &&
                  fill.size() == 0 && low.size() == 0 && moments.unit.minCoeff() > 1 / moderate &&
                  moments.unit.maxCoeff() < moderate &&
                  is_near_origin(moments.shift * gain, diagonal.sqrt());
  return f;
}

Frame Scaling::clipping_frame(double clip) const {
  Frame f = Frame::identity(moments.cols());
  f.unit = moments.unit;
  if (center) f.shift = moments.shift;
  const Array middle = moments.offset * (center ? 1 : 0);
  const Array radius = clip * scale * moments.unit;
  if (radius.minCoeff() < least_deviation) {
    refuse("clip=", clip,
           " is under 1e-150 of the size of a column. Standardize or rescale the data.");
  }
  f.low = middle - radius;
  f.high = middle + radius;
  if (fill.size() > 0) f.fill = fill + (moments.shift - f.shift);
  return f;
}

Cross Scaling::covariance(Cross scatter) const {
  const Index d = moments.cols();
  const Array& mean = moments.shift;
  for_each_column(d, [&](Index j) {
    auto column = scatter.matrix.col(j).tail(d - j).array();
    if (!center) column += mean.tail(d - j) * (moments.weight * mean[j]);
    column *= gain.tail(d - j) * (gain[j] / (moments.weight - 1));
  });
  if (scatter.noise.any()) scatter.noise.scale(gain / std::sqrt(moments.weight - 1));
  return scatter;
}

}  // namespace eigenpca::detail
