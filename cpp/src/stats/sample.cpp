#include "stats/sample.hpp"

#include <cmath>
#include <numeric>
#include <unordered_map>

#include "base/random.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail {
namespace {

/// To a median of at most `probes` rows: no outlier drags it away, and a constant column becomes
/// exactly 0.
void move_to_median(Sample& sample, Index probes) {
  const Index n = sample.size();
  const Index count = std::min(probes, n);
  Selector selector;
  Array some(count);
  for (Index j = 0; j < sample.dims; ++j) {
    auto column = sample.x.col(j).array();
    for (Index i = 0; i < count; ++i)
      some[i] = column[count == n ? i : (2 * i + 1) * n / (2 * count)];
    sample.origin[j] = selector.at_rank(some.data(), count, count / 2).value;
    column = column * 0.5 - sample.origin[j] * 0.5;  // halves cannot overflow
  }
  sample.unit = 0.5;
}

Array magnitudes(const Sample& sample) {
  Array largest = sample.x.col(0).array().abs();
  for (Index j = 1; j < sample.dims; ++j) largest = largest.max(sample.x.col(j).array().abs());
  return largest;
}

/// The lower median of the values above 0, or 1 if there are none.
double typical(const Array& values) {
  const Index zeros = (values == 0).count();
  if (zeros == values.size()) return 1;
  return Selector().at_rank(values.data(), values.size(), (zeros + values.size() - 1) / 2).value;
}

}  // namespace

Sample Sample::of(Matrix values) {
  const Index dims = values.cols();
  return {std::move(values), dims, Vector::Zero(dims)};
}

double Sample::rounding(Index j, double position) const {
  const double stored = precision * std::abs(origin[j] * unit + position);
  const double computed = epsilon * (std::abs(origin[j]) * unit + std::abs(position));
  // Only a constant column can reach the limit, which keeps squares of this finite.
  return std::min(std::max(stored, computed), 4.0);
}

Sample Sample::subset(const Rows& rows) const {
  const auto count = static_cast<Index>(rows.size());
  Sample part{Matrix(count, x.cols()), dims, origin, unit, precision};
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index i = 0; i < count; ++i) part.x(i, j) = x(rows[i], j);
  }
  return part;
}

void Sample::rescale() {
  auto values = Array::Map(x.data(), size() * dims);
  const double largest = values.abs().maxCoeff();
  const double factor = largest > 0 ? unit_for(largest) : 1;
  values *= factor;
  unit *= factor;
}

void Sample::centre(Index probes) {
  move_to_median(*this, probes);
  rescale();
}

void Sample::centre_robustly() {
  constexpr double farthest = 0x1p150;  // leaves room for the product of three variances
  move_to_median(*this, size());
  const double limit = farthest * typical(magnitudes(*this));
  x = x.cwiseMin(limit).cwiseMax(-limit);
  rescale();
}

Array Sample::remoteness() const {
  const Array largest = magnitudes(*this);
  return largest / typical(largest);
}

// The first steps of a Fisher-Yates shuffle.
Rows sample_rows(Index total, Index count) {
  count = std::min(count, total);
  constexpr Index sparse_from = 32;  // rows for each one drawn, at which a hash table is quicker
  Rows rows(total > sparse_from * count ? count : total);
  std::iota(rows.begin(), rows.end(), 0);
  std::unordered_map<Index, Index> beyond;
  Random random;
  for (Index i = 0; i < count; ++i) {
    const Index other = i + random.below(total - i);
    const bool listed = other < static_cast<Index>(rows.size());
    std::swap(rows[i], listed ? rows[other] : beyond.try_emplace(other, other).first->second);
  }
  rows.resize(count);
  return rows;
}

Rows rows_within(const Array& values, double limit) {
  Rows rows(values.size());
  Index count = 0;
  for (Index i = 0; i < values.size(); ++i) {
    rows[count] = i;
    count += static_cast<Index>(values[i] <= limit);
  }
  rows.resize(count);
  return rows;
}

}  // namespace eigenpca::detail
