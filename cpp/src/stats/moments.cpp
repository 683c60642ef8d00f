#include "stats/moments.hpp"

#include <utility>

namespace eigenpca::detail {

void Moments::convert(const Array& new_unit) {
  if ((new_unit == unit).all()) return;
  const Index d = cols();
  Array factor(d);
  for (Index j = 0; j < d; ++j) factor[j] = blank(j) ? 0 : new_unit[j] / unit[j];
  unit = new_unit;
  shift *= factor;
  offset *= factor;
  squares = squares * factor * factor;
  for (Index j = 0; j < scatter.cols(); ++j) {
    scatter.col(j).tail(d - j).array() *= factor.tail(d - j) * factor[j];
  }
}

void Moments::share_units(Moments& other) {
  Array common = unit.min(other.unit);
  for (Index j = 0; j < cols(); ++j) {
    if (blank(j) || other.blank(j)) common[j] = blank(j) ? other.unit[j] : unit[j];
  }
  convert(common);
  other.convert(common);
}

void Moments::merge(Moments other) {
  if (other.weight == 0 && cols() > 0) return;
  if (weight == 0) {
    *this = std::move(other);
    return;
  }
  const Index d = cols();
  share_units(other);
  // The mean moves from the heavier side, by the smaller step.
  if (other.weight > weight) std::swap(*this, other);
  const Array delta = (other.shift - shift) + (other.offset - offset);
  const double share = other.weight / (weight + other.weight);
  const Array pull = delta * (weight * share);
  squares += other.squares + delta * pull;
  for (Index j = 0; j < scatter.cols(); ++j) {
    scatter.col(j).tail(d - j).array() +=
        other.scatter.col(j).tail(d - j).array() + delta.tail(d - j) * pull[j];
  }
  offset += delta * share;
  for (Index j = 0; j < d; ++j) carry(shift[j], offset[j]);
  weight += other.weight;
  rows += other.rows;
}

}  // namespace eigenpca::detail
