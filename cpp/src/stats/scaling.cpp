#include "stats/scaling.hpp"

#include <cmath>

namespace eigenpca::detail {

Scaling::Scaling(const Moments& m, const Options& options)
    : moments(m),
      center(options.center),
      missing(options.missing),
      scale(m.cols()),
      gain(m.cols()),
      diagonal(m.cols()) {
  const double freedom = m.weight - 1;
  // Standardising must not blow up the last bit of a constant that was computed in two ways.
  const double blur = options.standardize ? 2 * epsilon : 0;
  double largest = 0;
  Index live = 0;
  for (Index j = 0; j < m.cols(); ++j) {
    const double deviation = std::sqrt(m.squares[j] / freedom);
    const bool is_constant = deviation <= blur * std::abs(m.shift[j]);
    if (is_constant) constant.push_back(j);
    const bool divide = options.standardize && !is_constant;
    double spread = is_constant ? 0 : deviation;
    if (!center) spread = std::hypot(spread, m.shift[j] * std::sqrt(m.weight / freedom));
    scale[j] = divide ? deviation / m.unit[j] : 1;
    gain[j] = spread == 0 ? 0 : 1 / (divide ? deviation : m.unit[j]);
    diagonal[j] = spread;
    largest = std::max(largest, spread * gain[j]);
    live += spread > 0 ? 1 : 0;
  }
  if (largest > 0) unit = unit_for(largest);
  gain *= unit;
  diagonal = (diagonal * gain).square();
  max_rank = std::min(live, m.rows - (center ? 1 : 0));
  repeated_rank = std::max(
      max_rank, static_cast<Index>(std::min(real(live), std::round(m.weight) - (center ? 1 : 0))));
}

Frame Scaling::frame(const Source& source, bool has_gaps) const {
  Frame f{moments.unit,
          moments.shift,
          gain * std::sqrt(source.heaviest() / (moments.weight - 1)),
          {},
          {}};
  f.bias = center ? Array(-moments.offset * f.gain) : Array(moments.shift * f.gain);
  if (has_gaps) f.fill = missing == Missing::zero ? Array(-moments.shift) : moments.offset;
  // On a small matrix, the test costs more than it could save.
  f.near_origin = real(source.rows()) * real(source.cols()) > 1e4 && !has_gaps &&
                  !source.weighted() && moments.unit.minCoeff() > 0x1p-30 &&
                  moments.unit.maxCoeff() < 0x1p30 &&
                  is_near_origin(moments.shift * gain, diagonal.sqrt());
  return f;
}

Matrix Scaling::covariance(Matrix scatter) const {
  const Index d = moments.cols();
  const Array& mean = moments.shift;
  for (Index j = 0; j < d; ++j) {
    auto column = scatter.col(j).tail(d - j).array();
    if (!center) column += mean.tail(d - j) * (moments.weight * mean[j]);
    column *= gain.tail(d - j) * (gain[j] / (moments.weight - 1));
  }
  return scatter;
}

}  // namespace eigenpca::detail
