#include "model/validate.hpp"

#include "model/archive.hpp"
#include "model/options.hpp"
#include "model/projection.hpp"

namespace eigenpca::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double largest = std::numeric_limits<double>::max();
constexpr Index most_rows = Index{1} << 60;

void require(bool holds) {
  if (!holds) damaged("it holds sizes or values that no fit can produce");
}

template <class Values>
void require_within(const Values& values, Index size, double low, double high) {
  require(values.size() == size && (values >= low && values <= high).all());
}

}  // namespace

void validate(const Model& m) {
  const Index d = m.n_features;
  const Index k = m.n_components;
  require(d > 0 && k >= 0 && k <= d && m.report.rank >= 0 && m.report.rank <= k &&
          m.report.n_missing >= 0);
  for (const auto* values : {&m.mean, &m.mean_low, &m.fill})
    require_within(array_of(*values), d, -largest, largest);
  for (const auto* values : {&m.scale, &m.feature_deviations})
    require_within(array_of(*values), d, 0, infinity);
  for (const auto* values : {&m.singular_values, &m.deviations})
    require_within(array_of(*values), k, 0, infinity);
  require_within(array_of(m.components), k * d, -1.001, 1.001);
  require_within(array_of(m.explained_variance_ratio), k, 0, 1);
  require_within(array_of(m.all_ratios), m.all_ratios.empty() ? 0 : d, 0, 1);
  require(m.n_samples >= 2 && m.n_samples <= largest && m.ridge >= 0 && m.noise_deviation >= 0 &&
          m.report.residual >= 0);
  for (const Index i : m.null_components) require(i >= 0 && i < k);
  for (const Index i : m.report.tied) require(i >= 0 && i < k);
  for (const Index j : m.report.constant_features) require(j >= 0 && j < d);
}

void validate(const Stream& s) {
  const Moments& m = s.summary.sums.moments;
  const Census& census = s.summary.sums.census;
  const Index width = m.cols();
  const bool exact = s.kind == Stream::Kind::scatter;
  const bool sketched = s.kind == Stream::Kind::sketch;
  check_options(s.options);
  require(s.cols > 0 && s.cols <= width && s.options.missing != Missing::iterative);
  require(width == s.cols || (width == 2 * s.cols && s.options.missing == Missing::mean));
  require((exact || s.options.missing != Missing::mean) && m.scatter.cols() == (exact ? width : 0));
  require(s.capacity >= (sketched ? 1 : 0) && s.capacity <= (sketched ? s.cols : 0) &&
          s.summary.sketch.cols() <= s.capacity);
  require(m.weight >= 0 && m.weight < 1e130 && m.rows >= 0 && m.rows < most_rows &&
          (m.rows == 0) == (m.weight == 0));
  require(census.missing >= 0 && census.missing < most_rows);
  require_within(census.observed, s.options.missing == Missing::error ? 0 : s.cols, 0, largest);
  require_within(m.unit, width, 0x1p-1000, 0x1p1000);
  require_within(m.shift, width, -0x1p90, 0x1p90);
  require_within(m.offset, width, -0x1p90, 0x1p90);
  require_within(m.squares, width, 0, 0x1p180 * m.weight);
  require_within(m.scatter.array(), m.scatter.size(), -0x1p180 * m.weight, 0x1p180 * m.weight);
  require(s.summary.sketch.allFinite());
}

}  // namespace eigenpca::detail
