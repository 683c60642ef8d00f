#include "model/selection.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "model/minka.hpp"

namespace eigenpca::detail {
namespace {

/// Sums and means of eigenvalues that differ by less than this are equal but for rounding.
constexpr double rounding = 1e-12;

/// The components before the point of the scree curve that lies farthest below its chord.
/// The curve has `count` points, and those past the `known` ones are zero.
Index elbow(const double* values, Index known, Index count) {
  const auto at = [&](Index i) { return i < known ? values[i] : 0; };
  Index best = 1;
  double deepest = 0;
  for (Index i = 1; i + 1 < count; ++i) {
    const double chord = at(0) + (at(count - 1) - at(0)) * real(i) / real(count - 1);
    if (chord - at(i) > deepest + rounding * at(0)) {
      deepest = chord - at(i);
      best = i;
    }
  }
  return best;
}

}  // namespace

Index check_size(const Options& options, double weight, Index rows, Index cols) {
  if (weight < 2 && weight == real(rows) && (rows > 0 || options.missing == Missing::drop)) {
    refuse("X has ", rows, " sample(s)", options.missing == Missing::drop ? " without NaN" : "",
           ", and a variance needs at least 2. Pass more rows, with samples in rows and features "
           "in columns.");
  }
  if (weight < 2 && weight > 0 && !std::isinf(options.halflife)) {
    refuse("With halflife=", options.halflife, ", the rows weigh ", weight,
           " in all, and a variance needs at least 2. Use a longer half-life, or pass more rows.");
  }
  if (weight < 2) {
    refuse("sample_weight sums to ", weight, weight == 0 ? " (every weight is zero)" : "",
           ". Weights are counts, as if each row were repeated that often, and a variance needs a "
           "total of at least 2. Scale them to sum to the number of samples.");
  }
  const auto limit =
      static_cast<Index>(std::min(real(cols), std::max(real(rows), std::round(weight))));
  const auto [rule, value] = options.n_components;
  if (rule == Components::count && value > real(limit)) {
    refuse("n_components=", value, " must be between 0 and min(n_samples, n_features)=", limit,
           ". Ask for fewer components, or pass more data.");
  }
  if (rule == Components::mle && limit < cols) {
    refuse("n_components='mle' is only supported if n_samples >= n_features, and X has ", weight,
           " samples of ", cols, " features. Use a count, a fraction or 'elbow'.");
  }
  return limit;
}

void check_size(const Options& options, const Measured& measured) {
  const Moments& m = measured.moments;
  const Index seen = m.cols() - static_cast<Index>(measured.census.empty_columns().size());
  if (seen == 0 && m.rows > 0) refuse("X is NaN in every row of every column. Pass some values.");
  check_size(options, m.weight, m.rows, seen > 0 ? seen : m.cols());
}

void check_width_suits(const Options& options, Index cols) {
  const auto [rule, count] = options.n_components;
  if (rule == Components::count && count > real(cols)) {
    refuse("n_components=", count, " must be between 0 and n_features=", cols,
           ". Ask for fewer components.");
  }
  const auto divisors = static_cast<Index>(options.standardize.divisors.size());
  if (options.standardize.rule == Standardize::given && divisors != cols) {
    refuse("standardize has ", divisors, " divisors, but X has ", cols,
           " features. Give one for each feature.");
  }
}

void check_shape(const Options& options, const Layout& layout) {
  if (layout.weight) check_size(options, *layout.weight, layout.used_rows, layout.cols);
  check_width_suits(options, layout.cols);
}

Request outline(const Options& options, Index order, const Bound& bound) {
  const auto [rule, value] = options.n_components;
  const bool all = rule == Components::all || rule == Components::mle ||
                   (rule == Components::fraction && value == 1);
  Index expected = all ? order : static_cast<Index>(std::min(value, real(order)));
  if (!all && rule != Components::count) expected = std::clamp<Index>(order / 10, 1, 24);
  return {{}, expected, all || rule == Components::elbow || options.all_ratios, bound, 0, order};
}

Selection::Selection(const Options& options, const Scaling& scaling)
    : options_(options),
      scaling_(scaling),
      limit_(check_size(options, scaling.moments.weight, scaling.moments.rows, scaling.features())),
      ridge_(std::min(options.ridge * scaling.unit * scaling.unit, 1e200)) {}

double Selection::ratio(double value, double total) const {
  const double all = total + ridge_ * real(scaling_.features());
  return all > 0 ? std::min(1.0, (value + ridge_) / all) : 0;
}

Index Selection::decide(const double* values, Index known, bool complete, double total) const {
  const auto [rule, value] = options_.n_components;
  if (rule == Components::count) return static_cast<Index>(value);
  if (rule == Components::elbow)
    return complete ? elbow(values, known, scaling_.repeated_rank) : -1;
  if (rule == Components::kaiser) {
    const double mean = total / real(scaling_.features()) * (1 + rounding);
    const Index above =
        std::find_if(values, values + known, [&](double v) { return v <= mean; }) - values;
    return above < known || complete ? std::max<Index>(above, 1) : -1;
  }
  if (rule == Components::fraction && value < 1) {
    double share = 0;
    for (Index i = 0; i < (complete ? limit_ : known); ++i) {
      share += ratio(i < known ? values[i] : 0, total);
      if (share >= value - rounding * std::min(value, 1 - value) - 4 * epsilon) return i + 1;
    }
    if (!complete) return -1;
  }
  return limit_;
}

Request Selection::request(const Bound& bound) const {
  const Index most = scaling_.max_rank;
  Request request = outline(options_, most, bound);
  request.total = scaling_.diagonal.sum();
  if (options_.n_components.rule == Components::kaiser)
    request.threshold = request.total / real(scaling_.features());
  request.wanted = [this, most, total = request.total, all = request.all_values](
                       const double* values, Index known) {
    const Index count = decide(values, std::min(known, most), known >= most, total);
    return all && known < most && count < most ? -1 : std::min(count, most);
  };
  return request;
}

Index Selection::count(const Vector& values, double total, Index rank) const {
  const Components::Rule rule = options_.n_components.rule;
  if (rule == Components::count || rule == Components::all) return decide(nullptr, 0, true, total);
  const Index cols = scaling_.features();
  // With no noise at all, the likelihood is unbounded at the rank.
  if (rule == Components::mle)
    return rank < cols ? std::max<Index>(rank, 1) : minka(values, scaling_.moments.weight);
  const Index count =
      decide(values.data(), std::min(values.size(), scaling_.max_rank), true, total);
  return ridge_ > 0 && rule == Components::fraction ? count : std::clamp<Index>(rank, 1, count);
}

}  // namespace eigenpca::detail
