#include "stats/origin.hpp"

#include <cmath>

#include "data/gaps.hpp"

namespace eigenpca::detail {
namespace {

/// The mean's own square may be this share of a column's squares, which costs under one digit.
constexpr double most_cancellation = 0.8;
/// Each pass gains at least 15 digits of the mean, or 120 bits of the unit.
constexpr int most_passes = 8;

/// How far from 1 magnitudes may be. Their squares, over a long sum and down to their last bit,
/// then stay within the type's range.
struct Magnitudes {
  double least;
  double most;
};
constexpr Magnitudes for_float{0x1p-32, 0x1p25};
constexpr Magnitudes for_double{0x1p-88, 0x1p81};

double weight_of(const Source& source, const ColumnSums& sums, Index j) {
  if (sums.gaps()[j] > 0) return sums.seen_weight()[j];
  return source.weighted() ? source.total_weight() / source.heaviest() : source.total_weight();
}

/// Whether column j would lose too many digits when its mean is taken out of its squares.
bool is_off_centre(const Source& source, const ColumnSums& sums, Index j) {
  const double sum = sums.sum()[j];
  return sum * sum > most_cancellation * sums.squares()[j] * weight_of(source, sums, j);
}

}  // namespace

double mean_of(const Source& source, const ColumnSums& sums, Index j) {
  const double weight = weight_of(source, sums, j);
  return weight > 0 ? sums.sum()[j] / weight : 0;
}

OriginSearch::OriginSearch(const Source& source, bool for_floats)
    : source_(source), for_floats_(for_floats) {
  guess();
}

void OriginSearch::guess() {
  const Source& source = source_;
  frame_ = Frame::identity(source.cols());
  if (source.sparse() != nullptr || source.used_rows() == 0) return;
  // With sqrt(n) rows, no one outlier can drag the guess beyond a standard deviation.
  const Index count = std::max<Index>(8, std::llround(std::sqrt(real(source.rows()))));
  const Source sample = source.every(std::max<Index>(1, source.rows() / count));
  Index first = 0;
  while (first + 1 < source.rows() && source.weight(first) == 0) ++first;
  // Sums are taken from a real row, so a constant column's shift is exactly its value. They are
  // halved, so that no difference overflows.
  frame_.unit.setConstant(0.5);
  const bool row_major = source.prefers_row_major();
  source.read({first, 1}, {0, source.cols()}, TypedFrame<double>(frame_).affine(),
              {frame_.shift.data(), 1, source.cols(), row_major ? source.cols() : 1, row_major});
  frame_.shift = frame_.shift.isFinite().select(frame_.shift, 0);
  const ColumnSums sums = sum_columns(sample, frame_, source.may_have_gaps());
  constant_share_ = real((sums.peak() == 0).count()) / real(source.cols());
  for (Index j = 0; j < source.cols(); ++j) recentre(j, sums, mean_of(sample, sums, j));
}

ColumnSums OriginSearch::settle(bool allow_nan, FunctionRef<ColumnSums()> pass) {
  frame_.bias.setZero();
  for (int attempt = 1;; ++attempt) {
    ColumnSums sums = pass();
    if (!sums.squares().allFinite()) check_values(source_, {0, source_.rows()}, allow_nan);
    bool trusted = true;
    for (Index j = 0; j < source_.cols() && trusted; ++j) trusted = is_accurate(j, sums);
    if (trusted && move_by_bias(sums)) return pass();
    if (trusted || attempt == most_passes) return sums;
    for (Index j = 0; j < source_.cols(); ++j) recentre(j, sums, mean_of(source_, sums, j));
  }
}

bool OriginSearch::is_accurate(Index j, const ColumnSums& sums) const {
  const double magnitude = std::abs(frame_.shift[j]) + sums.peak()[j];
  const Magnitudes range = for_floats_ ? for_float : for_double;
  const bool in_range = magnitude == 0 || (magnitude > range.least && magnitude < range.most);
  const bool near = !is_off_centre(source_, sums, j) ||
                    frame_.shift[j] + mean_of(source_, sums, j) == frame_.shift[j];
  return std::isfinite(sums.squares()[j]) && in_range && near;
}

bool OriginSearch::move_by_bias(const ColumnSums& sums) {
  if (source_.sparse() != nullptr) return false;
  for (Index j = 0; j < source_.cols(); ++j) {
    if (is_off_centre(source_, sums, j))
      frame_.bias[j] = -std::round(mean_of(source_, sums, j) / frame_.unit[j]) * frame_.unit[j];
  }
  return (frame_.bias != 0).any();
}

void OriginSearch::recentre(Index j, const ColumnSums& sums, double mean) {
  const double magnitude = std::abs(frame_.shift[j]) + sums.peak()[j];
  if (magnitude == 0 && mean == 0) return;
  const double limit = source_.single() ? 0x1p120 : 0x1p1000;  // the unit must fit the tiles' type
  const bool overflowed = !std::isfinite(mean + magnitude);
  const double old_unit = frame_.unit[j];
  const double inverse = 1 / old_unit;  // exact, as it is a power of two
  const double unit =
      overflowed ? std::max(old_unit / limit, 1 / limit) : unit_for(magnitude * inverse, limit);
  const double moved = overflowed ? 0 : mean;
  frame_.unit[j] = unit;
  frame_.shift[j] = (frame_.shift[j] + moved) * inverse * unit;
  if (frame_.fill.size() > 0) frame_.fill[j] = (frame_.fill[j] - moved) * inverse * unit;
}

}  // namespace eigenpca::detail
