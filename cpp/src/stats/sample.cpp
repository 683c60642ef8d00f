#include "stats/sample.hpp"

#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail {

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

// A median: no outlier drags it away, and a constant column becomes exactly 0.
void Sample::centre(Index probes) {
  const Index count = std::min(probes, size());
  Selector selector;
  Array some(count);
  for (Index j = 0; j < dims; ++j) {
    for (Index i = 0; i < count; ++i) some[i] = x((2 * i + 1) * size() / (2 * count), j);
    origin[j] = selector.at_rank(some.data(), count, count / 2).value;
    x.col(j).array() = x.col(j).array() * 0.5 - origin[j] * 0.5;  // halves cannot overflow
  }
  unit = 0.5;
  rescale();
}

Rows sample_rows(Index total, Index count) {
  count = std::min(count, total);
  Rows rows(total);
  std::iota(rows.begin(), rows.end(), 0);
  Random random;
  for (Index i = 0; i < count; ++i) std::swap(rows[i], rows[i + random.below(total - i)]);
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
