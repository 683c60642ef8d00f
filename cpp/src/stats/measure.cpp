#include "stats/measure.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "data/centered.hpp"
#include "data/cross_product.hpp"
#include "data/gaps.hpp"

namespace eigenpca::detail {
namespace {

/// Finds a unit and a shift for each column under which one pass of plain sums is accurate.
/// A sample gives the first guess; a pass that shows the guess to be poor improves it and repeats.
class Centering {
 public:
  Centering(const Source& source, bool single)
      : source_(source), single_(single), frame_(Frame::identity(source.cols())) {
    if (source.sparse() != nullptr) return;
    // With sqrt(n) rows, no one outlier can drag the guess beyond a standard deviation.
    const Index count = std::max<Index>(8, std::lround(std::sqrt(real(source.rows()))));
    const Source sample = source.every(std::max<Index>(1, source.rows() / count));
    Index first = 0;
    while (first + 1 < source.rows() && source.weight(first) == 0) ++first;
    // Sums are taken from a real row, so a constant column's shift is exactly its value.
    frame_.unit.setConstant(0.5);
    source.read({first, 1}, {0, source.cols()}, TypedFrame<double>(frame_).affine(),
                {frame_.shift.data(), 1, source.cols(),
                 source.prefers_row_major() ? source.cols() : 1, source.prefers_row_major()});
    frame_.shift = frame_.shift.isFinite().select(frame_.shift, 0);
    const ColumnSums sums = sum_columns(sample, frame_, source.may_have_gaps(), false);
    for (Index j = 0; j < source.cols(); ++j) recentre(j, sums, offset(sample, sums, j));
  }

  Frame& frame() { return frame_; }

  /// The mean of column j of a pass, in its frame.
  static double offset(const Source& source, const ColumnSums& sums, Index j) {
    const double weight = source.total_weight() / source.heaviest() - sums.gap_weight()[j];
    return sums.gaps()[j] < real(source.used_rows()) && weight > 0 ? sums.sum()[j] / weight : 0;
  }

  /// Repeats pass(), which reads through frame(), until its sums can be trusted.
  template <class Pass>
  ColumnSums settle(bool allow_nan, const Pass& pass) {
    for (int attempt = 1;; ++attempt) {
      ColumnSums sums = pass();
      if (!sums.squares().allFinite()) check_values(source_, {0, source_.rows()}, allow_nan);
      bool trusted = true;
      for (Index j = 0; j < source_.cols() && trusted; ++j) trusted = is_accurate(j, sums);
      if (trusted || attempt == 8) return sums;
      for (Index j = 0; j < source_.cols(); ++j) recentre(j, sums, offset(source_, sums, j));
    }
  }

 private:
  double unit_limit() const { return single_ ? 0x1p120 : 0x1p1000; }

  bool is_accurate(Index j, const ColumnSums& sums) const {
    const double magnitude = std::abs(frame_.shift[j]) + sums.peak()[j];
    const double range = single_ ? 0x1p24 : 0x1p80;
    const bool in_range = magnitude == 0 || (magnitude < 2 * range && magnitude * range * 256 > 1);
    const double mean = offset(source_, sums, j);
    const bool near = mean * sums.sum()[j] <= 0.8 * sums.squares()[j] ||
                      frame_.shift[j] + mean == frame_.shift[j];
    return std::isfinite(sums.squares()[j]) && in_range && near;
  }

  void recentre(Index j, const ColumnSums& sums, double mean) {
    const double magnitude = std::abs(frame_.shift[j]) + sums.peak()[j];
    if (magnitude == 0 && mean == 0) return;
    const bool overflowed = !std::isfinite(mean + magnitude);
    const double old_unit = frame_.unit[j];
    const double unit = overflowed ? std::max(old_unit / unit_limit(), 1 / unit_limit())
                                   : unit_for(magnitude / old_unit, unit_limit());
    const double moved = overflowed ? 0 : mean;
    frame_.unit[j] = unit;
    frame_.shift[j] = (frame_.shift[j] + moved) / old_unit * unit;
    if (frame_.fill.size() > 0) frame_.fill[j] = (frame_.fill[j] - moved) / old_unit * unit;
  }

  const Source& source_;
  bool single_;
  Frame frame_;
};

/// Counts the gaps, and sets the frame to fill them as the policy says.
Census survey(const Source& source, Missing missing, Centering& centering) {
  Frame& frame = centering.frame();
  const ColumnSums sums =
      centering.settle(true, [&] { return sum_columns(source, frame, true, false); });
  const Census census{real(source.used_rows()) - sums.gaps(),
                      static_cast<Index>(sums.gaps().sum())};
  if (census.missing == 0) return census;
  frame.fill = -frame.shift;
  if (missing == Missing::zero) return census;
  for (Index j = 0; j < source.cols(); ++j) {
    frame.fill[j] = Centering::offset(source, sums, j);
    carry(frame.shift[j], frame.fill[j]);
  }
  return census;
}

Moments sum_up(const Source& source, Centering& centering, bool with_scatter, bool single) {
  Frame& frame = centering.frame();
  const Index d = source.cols();
  const bool fused = with_scatter && source.sparse() == nullptr;
  const bool bytes = (source.type() == Type::uint8 || source.type() == Type::int8) &&
                     !source.weighted() && !source.may_have_gaps() && d > narrow_width;
  Moments m;
  const ColumnSums sums = centering.settle(frame.fill.size() > 0, [&] {
    if (!fused) return sum_columns(source, frame, false, single);
    if (bytes) frame.shift = (frame.shift / frame.unit).round() * frame.unit;
    ColumnSums result(d);
    m.scatter.resize(0, 0);
    m.scatter = cross_product(source, frame, Side::features,
                              bytes    ? Precision::bytes
                              : single ? Precision::single
                                       : Precision::full,
                              &result);
    return result;
  });
  m.weight = source.total_weight();
  m.rows = source.used_rows();
  const Array sum = sums.sum() * source.heaviest();
  m.offset = m.weight > 0 ? Array(sum / m.weight) : sum;
  m.squares = (sums.squares() * source.heaviest() - sum * m.offset).max(0);
  if (fused) {
    for (Index j = 0; j < d; ++j) {
      auto column = m.scatter.col(j).tail(d - j).array();
      column = column * source.heaviest() - sum.tail(d - j) * m.offset[j];
    }
  } else if (with_scatter) {
    frame.bias = -m.offset;
    m.scatter = Centered(source, frame, Side::features, false).cross() * source.heaviest();
  }
  if (with_scatter) m.squares = (m.squares > 0).select(m.scatter.diagonal().array().max(0), 0);
  m.unit = std::move(frame.unit);
  m.shift = std::move(frame.shift);
  for (Index j = 0; j < d; ++j) carry(m.shift[j], m.offset[j]);
  return m;
}

}  // namespace

void Measured::merge(Measured other) {
  if (census.observed.size() > 0) other.census.observed += census.observed;
  other.census.missing += census.missing;
  moments.merge(std::move(other.moments));
  census = std::move(other.census);
}

void Census::require_observed(const std::vector<std::string>* names) const {
  for (Index j = 0; j < observed.size() && missing > 0; ++j) {
    if (observed[j] == 0) {
      refuse("X is NaN in every row of ", describe_column(j, names), ". Remove that column.");
    }
  }
}

Measured measure(Source& source, Missing missing, bool with_scatter, bool single) {
  begin_stage("reading");
  const bool allow_nan = missing != Missing::error;
  // Passes skip rows without weight, but a bad value is refused wherever it is.
  if (source.used_rows() < source.rows()) check_values(source, {0, source.rows()}, allow_nan);
  Centering centering(source, single);
  Census census;
  if (allow_nan && !source.may_have_gaps()) {
    census.observed.setConstant(source.cols(), real(source.used_rows()));
  } else if (allow_nan) {
    census = survey(source, missing, centering);
  }
  if (missing == Missing::drop && census.missing > 0) {
    source.keep_rows(complete_rows(source));
    centering.frame() = Centering(source, single).frame();
    centering.frame().fill.setZero(source.cols());
  }
  return {sum_up(source, centering, with_scatter, single), std::move(census)};
}

}  // namespace eigenpca::detail
