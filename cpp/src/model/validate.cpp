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
bool within(const Values& values, Index size, double low, double high) {
  return values.size() == size && (values >= low && values <= high).all();
}

template <class Values>
void require_within(const Values& values, Index size, double low, double high) {
  require(within(values, size, low, high));
}

bool all_below(const std::vector<Index>& numbers, Index end) {
  return std::all_of(numbers.begin(), numbers.end(), [&](Index i) { return i >= 0 && i < end; });
}

}  // namespace

bool is_consistent(const Model& m) {
  const Index d = m.n_features;
  const Index k = m.n_components;
  const auto hold = [](std::initializer_list<const std::vector<double>*> fields, Index size,
                       double low, double high) {
    return std::all_of(fields.begin(), fields.end(), [&](const auto* field) {
      return within(array_of(*field), size, low, high);
    });
  };
  return d > 0 && k >= 0 && k <= d && hold({&m.mean, &m.mean_low, &m.fill}, d, -largest, largest) &&
         hold({&m.scale, &m.feature_deviations}, d, 0, infinity) &&
         hold({&m.deviations}, k, 0, infinity) &&
         hold({&m.singular_values, &m.explained_variance_ratio}, k, -largest, infinity) &&
         hold({&m.components}, k * d, -largest, largest) &&
         hold({&m.all_ratios}, m.all_ratios.empty() ? 0 : d, 0, 1) && m.n_samples >= 0 &&
         m.n_samples <= largest && m.ridge >= 0 && m.noise_deviation >= 0 &&
         m.report.residual >= 0 && m.report.rank >= 0 && m.report.rank <= k &&
         m.report.n_missing >= 0 && all_below(m.null_components, k) &&
         all_below(m.report.tied, k) && all_below(m.report.constant_features, d);
}

void validate(const Model& model) { require(is_consistent(model)); }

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
