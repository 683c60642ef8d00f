#include "data/sampled_spectrum.hpp"

#include "kernels/algebra.hpp"

namespace eigenpca::detail {

SampledSpectrum::SampledSpectrum(const Operand& a, const Array& gain) : order_(a.size()) {
  constexpr Index most_rows = 32;  // their 496 pairs give the concentration to about a tenth
  const Index count = std::min(most_rows, a.length());
  const auto frame = TypedFrame<double>::borrow(a.frame);
  TileReader<double> reader(a.source, frame);
  Matrix sample(order_, count);
  Array squares = Array::Constant(order_, 1e-300);
  for (Index i = 0; i < count; ++i) {
    const Range line{part_of(a.length(), count, i).begin, 1};
    reader.read(a.side, line, {0, order_}, mat(sample).t().middle_rows(i, 1), nullptr);
    auto row = sample.col(i).array();
    row = row.isNaN().select(0, row);  // gaps
    squares += row.square();
  }
  sample.array().colwise() *= gain.size() > 0 ? gain : Array(squares.rsqrt());
  gram_ = inner_products(mat(sample));
}

// For two independent rows a and b, the mean of (a'b)^2 is trace(C^2).
double SampledSpectrum::concentration() const {
  const double count = real(gram_.rows());
  const double pairs =
      (gram_.squaredNorm() - gram_.diagonal().squaredNorm()) / (count * (count - 1));
  const double found = pairs / std::pow(gram_.trace() / count, 2);
  const double flat = 1 / real(order_);
  return found > flat ? found : flat;  // a NaN counts as flat
}

std::optional<Index> SampledSpectrum::rank() const {
  constexpr double least_share = 1e-9;  // of the first value; 16 bits resolve nothing smaller
  constexpr Index spare_rows = 4;       // centring, or a chance repeat, takes up a few
  Matrix vectors = gram_;
  Array values(gram_.rows());
  if (!gram_.allFinite() || !kernels().eigh(mat(vectors), values.data())) return std::nullopt;
  const Index rank = (values > least_share * values.maxCoeff()).count();
  if (rank + spare_rows > std::min(gram_.rows(), order_)) return std::nullopt;
  return rank;
}

}  // namespace eigenpca::detail
