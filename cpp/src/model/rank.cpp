#include "model/rank.hpp"

namespace eigenpca::detail {
namespace {

/// A column that was computed from others carries several roundings of its own size: this many
/// epsilons, squared.
constexpr double roundings_in_a_value = 8 * 8;
/// Sums that cannot be refined leave up to this share of the columns' variance in a null direction.
constexpr double left_by_sums = 128 * epsilon;
/// Columns have cancelled if a component has under this share of their variance. A single column
/// that varies only in its last digits has not.
constexpr double cancelled_share = 0.01;

double share_at(const Spectrum& s, Index i, const ColumnSizes& columns) {
  return i < s.vectors.cols() ? columns.share_of(s.vectors.col(i)) : columns.least_share;
}

}  // namespace

void clear_below_floor(Spectrum& s, const Bound& bound, const ColumnSizes& columns) {
  const double top = s.values.size() > 0 ? s.values[0] : 0;
  const double highest = bound.floor(top, 1);
  for (Index i = 0; i < s.values.size(); ++i) {
    if (s.values[i] <= highest && s.values[i] <= bound.floor(top, share_at(s, i, columns)))
      s.values[i] = 0;
  }
  sort_descending(s);
  const Index found = (s.values.head(s.vectors.cols()).array() > 0).count();
  if (found < s.vectors.cols()) s.values.tail(s.values.size() - found).setZero();
  s.vectors.conservativeResize(Eigen::NoChange, found);
}

std::vector<Index> find_rounding(const Spectrum& s, const Bound& bound, const ColumnSizes& columns,
                                 const Array& means, Storage storage) {
  std::vector<Index> found;
  if (s.vectors.cols() == 0) return found;
  const double precision =
      storage == Storage::single ? std::numeric_limits<float>::epsilon() : epsilon;
  const double rounded_offsets = storage == Storage::integer ? 0 : 1;
  const double from_sums = bound.is_local() ? left_by_sums : 0;
  const Vector noise =
      (precision * precision * roundings_in_a_value + from_sums) * columns.variances +
      precision * precision * rounded_offsets * means.square().matrix();
  const double most = noise.maxCoeff();
  for (Index i = 0; i < s.vectors.cols(); ++i) {
    const auto weights = s.vectors.col(i).cwiseAbs2();
    if (s.values[i] <= most && s.values[i] <= weights.dot(noise) &&
        s.values[i] < cancelled_share * weights.dot(columns.variances)) {
      found.push_back(i);
    }
  }
  return found;
}

std::vector<Index> find_ties(const Spectrum& s, Index count, const Bound& bound,
                             const ColumnSizes& columns) {
  const auto equals_next = [&](Index i) {
    if (i < 0 || i + 1 >= s.values.size()) return false;
    const auto within = [&](double share) {
      return s.values[i] - s.values[i + 1] <= 2 * bound.slack(s.values[i], s.values[0], share);
    };
    return within(1) && within(share_at(s, i, columns));
  };
  std::vector<Index> tied;
  for (Index i = 0; i < count; ++i) {
    if (equals_next(i - 1) || equals_next(i)) tied.push_back(i);
  }
  return tied;
}

}  // namespace eigenpca::detail
