#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

void sort_descending(Spectrum& s) {
  const Index count = s.vectors.cols();
  if (std::is_sorted(s.values.data(), s.values.data() + count, std::greater<>())) return;
  for (Index i = 0; i + 1 < count; ++i) {
    Index best = 0;
    s.values.segment(i, count - i).maxCoeff(&best);
    if (best == 0) continue;
    std::swap(s.values[i], s.values[i + best]);
    s.vectors.col(i).swap(s.vectors.col(i + best));
  }
}

}  // namespace eigenpca::detail
