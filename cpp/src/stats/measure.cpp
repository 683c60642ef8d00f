#include "stats/measure.hpp"

#include "data/byte_values.hpp"
#include "data/centered_block.hpp"
#include "data/gaps.hpp"
#include "kernels/triangle.hpp"
#include "stats/origin.hpp"

namespace eigenpca::detail {
namespace {

/// Leaving constant columns out of the product takes a pass to find them, which this many repay.
constexpr double least_constant_columns = 32;
/// Finding that wider values are bytes takes one too, which a product of this order repays.
constexpr Index least_columns_to_inspect = 128;
/// What rounding leaves, at most, of squares from which their mean's own is taken.
constexpr double least_spread = 1024 * epsilon;

/// Counts the gaps, and sets the frame to fill them as the policy says. If there are none, or the
/// mean fills them, the sums are also those of the filled data.
std::pair<Census, ColumnSums> count_gaps(const Source& source, Missing missing,
                                         OriginSearch& origin) {
  Frame& frame = origin.frame();
  ColumnSums sums = origin.settle(true, [&] { return sum_columns(source, frame, true); });
  Census census{
      (sums.gaps() > 0).select(sums.seen_weight() * source.heaviest(), source.total_weight()),
      static_cast<Index>(sums.gaps().sum())};
  if (census.missing > 0) frame.fill = -frame.shift;
  for (Index j = 0; j < frame.fill.size() && missing != Missing::zero; ++j)
    frame.fill[j] = mean_of(source, sums, j) - frame.bias[j];
  return {std::move(census), std::move(sums)};
}

/// From sums about the frame's shift to moments about the mean. `cross` may be empty.
Moments moments_from(const Source& source, Frame& frame, const ColumnSums& sums, Cross cross = {}) {
  const Index d = source.cols();
  const double heaviest = source.heaviest();
  Moments m{source.total_weight(),
            source.used_rows(),
            std::move(frame.unit),
            std::move(frame.shift),
            {},
            {},
            std::move(cross.matrix),
            std::move(cross.noise)};
  const Array sum = sums.sum() * heaviest;
  m.offset = m.weight > 0 ? Array(sum / m.weight) : sum;
  m.squares = (sums.squares() * heaviest - sum * m.offset).max(0);
  // A constant that no double equals, such as a large integer, leaves only cancellation.
  m.squares = (m.squares > least_spread * heaviest * sums.squares()).select(m.squares, 0);
  for_each_column(m.scatter.cols(), [&](Index j) {
    auto column = m.scatter.col(j).tail(d - j).array();
    column = column * heaviest - sum.tail(d - j) * m.offset[j];
  });
  if (m.noise.any()) {
    // The errors are relative to the values as they were multiplied, a little off their mean.
    const double excess = (m.squares > 0).select(sums.squares() * heaviest / m.squares, 1).mean();
    m.noise.variance *= heaviest * excess;
    m.noise.relative *= excess;
  } else if (m.scatter.size() > 0) {
    m.squares = (m.squares > 0).select(m.scatter.diagonal().array().max(0), 0);
  }
  m.offset -= frame.bias;
  for (Index j = 0; j < d; ++j) carry(m.shift[j], m.offset[j]);
  return m;
}

/// The product of 8-bit data is exact if it is shifted by whole numbers, and nothing else is done.
bool holds_bytes(const Source& source, const Frame& frame, const Summation& summation) {
  if (source.weighted() || frame.fill.size() > 0 || source.cols() <= narrow_width) return false;
  if (is_byte(source.type())) return true;
  const bool needs_double = summation.arithmetic == Arithmetic::float64 || summation.corrected;
  return needs_double && source.cols() >= least_columns_to_inspect && has_byte_values(source);
}

/// The cross product of the columns that vary, among zeros for the others.
Cross cross_of_varying(const Source& source, const Frame& frame, const ColumnSums& sums,
                       const Summation& summation) {
  auto varying = std::make_shared<std::vector<Index>>();
  for (Index j = 0; j < source.cols(); ++j) {
    if (sums.peak()[j] > 0) varying->push_back(j);
  }
  Cross part;
  if (!varying->empty())
    add_cross_product(part, source.select(varying), frame.select(*varying), Side::features,
                      summation);
  Cross whole{zero_square(source.cols()), {{}, part.noise.relative}};
  const Index count = part.matrix.cols();
  for_each_column(count, [&](Index j) {
    for (Index i = j; i < count; ++i)
      whole.matrix((*varying)[i], (*varying)[j]) = part.matrix(i, j);
  });
  if (part.noise.variance.size() > 0)
    whole.noise.variance.setZero(source.cols(), 2)(*varying, Eigen::placeholders::all) =
        part.noise.variance;
  return whole;
}

Moments sum_dense(const Source& source, OriginSearch& origin, const Summation& asked) {
  Summation summation = asked;
  Frame& frame = origin.frame();
  summation.bytes = holds_bytes(source, frame, asked);
  if (summation.bytes) summation.arithmetic = quickest_arithmetic(source.cols());
  const bool skip_constant =
      origin.constant_share() * real(source.cols()) >= least_constant_columns;
  const bool in_float =
      summation.bytes || (source.single() && summation.arithmetic != Arithmetic::float64);
  Cross cross;
  const ColumnSums sums = origin.settle(frame.fill.size() > 0, [&] {
    if (summation.bytes) {
      frame.shift = (frame.shift / frame.unit).round();
      frame.unit.setOnes();
    }
    if (skip_constant)
      return sum_columns(source, frame, false,
                         in_float ? Arithmetic::float32 : Arithmetic::float64);
    ColumnSums fused(source.cols());
    cross = {};
    add_cross_product(cross, source, frame, Side::features, summation, &fused);
    return fused;
  });
  if (skip_constant) cross = cross_of_varying(source, frame, sums, summation);
  return moments_from(source, frame, sums, std::move(cross));
}

Moments sum_diagonal(const Source& source, OriginSearch& origin) {
  Frame& frame = origin.frame();
  const ColumnSums sums =
      origin.settle(frame.fill.size() > 0, [&] { return sum_columns(source, frame, false); });
  Frame spent = frame;
  return moments_from(source, spent, sums);
}

/// Sparse products are centred exactly, so they wait for the means.
Moments sum_sparse(const Source& source, OriginSearch& origin, const Summation& summation) {
  Moments m = sum_diagonal(source, origin);
  Frame& frame = origin.frame();
  frame.gain.setConstant(std::sqrt(source.heaviest()));
  frame.bias = ((frame.shift - m.shift) - m.offset) * frame.gain;
  Cross cross;
  CenteredBlock(source, frame).add_cross(cross, Side::features, summation);
  m.scatter = std::move(cross.matrix);
  m.noise = std::move(cross.noise);
  return m;
}

/// The moments that count_gaps has found already, if the gaps hold the mean.
Moments filled_moments(const Source& source, Frame& frame, const ColumnSums& sums) {
  if (frame.fill.size() == 0) return moments_from(source, frame, sums);
  Moments m{source.total_weight(),
            source.used_rows(),
            frame.unit,
            frame.shift,
            frame.fill,
            ((sums.squares() - sums.sum() * (frame.fill + frame.bias)) * source.heaviest()).max(0),
            {}};
  for (Index j = 0; j < m.cols(); ++j) carry(m.shift[j], m.offset[j]);
  return m;
}

}  // namespace

Measured measure(Source& source, Missing missing, const std::optional<Summation>& scatter) {
  const bool allow_nan = missing != Missing::error;
  // Passes skip rows without weight, but a bad value is refused wherever it is.
  if (source.used_rows() < source.rows()) check_values(source, {0, source.rows()}, allow_nan);
  const bool for_floats =
      source.single() || (scatter && scatter->arithmetic != Arithmetic::float64);
  OriginSearch origin(source, for_floats);
  Frame& frame = origin.frame();
  Census census;
  if (allow_nan && !source.may_have_gaps()) {
    census.observed.setConstant(source.cols(), source.total_weight());
  } else if (allow_nan) {
    auto [counted, sums] = count_gaps(source, missing, origin);
    census = std::move(counted);
    const bool by_mean = missing != Missing::drop && missing != Missing::zero;
    if (!scatter && (by_mean || census.missing == 0))
      return {filled_moments(source, frame, sums), std::move(census)};
    for (Index j = 0; j < frame.fill.size() && by_mean; ++j) carry(frame.shift[j], frame.fill[j]);
  }
  if (missing == Missing::drop && census.missing > 0) {
    source.keep_rows(complete_rows(source, census.empty_columns()));
    origin.guess();
    frame.fill.setZero(source.cols());
  }
  if (!scatter) return {sum_diagonal(source, origin), std::move(census)};
  const auto sum_up = source.sparse() != nullptr ? sum_sparse : sum_dense;
  return {sum_up(source, origin, *scatter), std::move(census)};
}

Moments measure_through(const Source& source, Frame frame) {
  frame.gain.setOnes();
  frame.bias.setZero();
  const ColumnSums sums = sum_columns(source, frame, false);
  return moments_from(source, frame, sums);
}

Frame centring_frame(const Moments& m, double gain) {
  return {m.unit, m.shift, Array::Constant(m.cols(), gain), -gain * m.offset, {}};
}

}  // namespace eigenpca::detail
