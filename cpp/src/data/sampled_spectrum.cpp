#include "data/concentration.hpp"

#include "kernels/algebra.hpp"

namespace eigenpca::detail {

// For two independent rows a and b, the mean of (a'b)^2 is trace(C^2).
double concentration(const Operand& a, const Array& gain) {
  constexpr Index most_rows = 32;  // their 496 pairs give it to about a tenth
  const Index count = std::min(most_rows, a.length());
  const TypedFrame<double> frame(a.frame);
  TileReader<double> reader(a.source, frame);
  Matrix sample(a.size(), count);
  for (Index i = 0; i < count; ++i) {
    const Range line{part_of(a.length(), count, i).begin, 1};
    reader.read(a.side, line, {0, a.size()}, mat(sample).t().middle_rows(i, 1), nullptr);
  }
  sample = sample.array().isNaN().select(0, sample);  // gaps
  sample.array().colwise() *=
      gain.size() > 0 ? gain : Array((sample.rowwise().squaredNorm().array() + 1e-300).rsqrt());
  const Matrix gram = inner_products(mat(sample));
  const double pairs =
      (gram.squaredNorm() - gram.diagonal().squaredNorm()) / real(count * (count - 1));
  const double found = pairs / std::pow(gram.trace() / real(count), 2);
  const double flat = 1 / real(a.size());
  return found > flat ? found : flat;  // a NaN counts as flat
}

}  // namespace eigenpca::detail
