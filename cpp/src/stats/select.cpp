#include "stats/select.hpp"

#include <algorithm>
#include <limits>

#include "base/portable.hpp"
#include "base/random.hpp"

namespace eigenpca::detail {
namespace {

/// The value of a small random sample that is expected to lie nearest to that rank.
template <int Size>
double choose_pivot(const double* values, Index n, Index rank, Random& random) {
  double sample[Size];
  for (int i = 0; i < Size; ++i) {
    double value = values[static_cast<Index>(random.uniform() * static_cast<double>(n))];
    EIGENPCA_UNROLL(16)
    for (int j = 0; j < i; ++j) {
      const double held = sample[j];
      sample[j] = std::min(held, value);
      value = std::max(value, held);
    }
    sample[i] = value;
  }
  return sample[rank * Size / n];
}

}  // namespace

// Quickselect whose partition has no branch on the data: std::nth_element mispredicts about one
// comparison in three, which makes it several times slower.
Selector::Pair Selector::at_rank(const double* values, Index n, Index rank) {
  if (capacity_ < n) {
    memory_.reset(new double[2 * n]);
    capacity_ = n;
  }
  double* const below = memory_.get();
  double* const above = below + n;
  double next = std::numeric_limits<double>::infinity();
  Random random;
  while (true) {
    const double pivot = n > 64  ? choose_pivot<9>(values, n, rank, random)
                         : n > 8 ? choose_pivot<3>(values, n, rank, random)
                                 : values[0];
    Index n_below = 0;
    Index n_above = 0;
    // `values` may be either output, but writing never overtakes reading.
    for (Index i = 0; i < n; ++i) {
      const double value = values[i];
      below[n_below] = value;
      above[n_above] = value;
      n_below += static_cast<Index>(value < pivot);
      n_above += static_cast<Index>(value > pivot);
    }
    const Index first_above = n - n_above;
    if (rank < n_below) {
      values = below;
      n = n_below;
      next = pivot;
    } else if (rank >= first_above) {
      values = above;
      n = n_above;
      rank -= first_above;
    } else {
      if (rank + 1 < first_above) return {pivot, pivot};
      for (Index i = 0; i < n_above; ++i) next = std::min(next, above[i]);
      return {pivot, next};
    }
  }
}

double Selector::quantile(const double* values, Index n, double share) {
  const double position = share * static_cast<double>(n - 1);
  const auto rank = static_cast<Index>(position);
  const double fraction = position - static_cast<double>(rank);
  const auto [value, next] = at_rank(values, n, rank);
  return fraction > 0 ? value + fraction * (next - value) : value;
}

}  // namespace eigenpca::detail
