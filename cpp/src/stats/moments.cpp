#include "stats/moments.hpp"

#include <utility>

#include "kernels/triangle.hpp"

namespace eigenpca::detail {
namespace {

/// Wider scatters take so long to merge that there are few merges, and `lost` would be large.
constexpr Index most_compensated_columns = 2048;

/// Adds other.scatter + delta * pull' to m.scatter.
void add_scatter(Moments& m, const Moments& other, const Array& delta, const Array& pull) {
  const Index d = m.scatter.cols();
  const bool compensated = d <= most_compensated_columns && !m.noise.any();
  if (compensated && m.lost.cols() != d) m.lost = zero_square(d);
  for_each_column(d, [&](Index j) {
    double* sum = &m.scatter(0, j);
    double* lost = m.lost.size() > 0 ? &m.lost(0, j) : nullptr;
    const double* added = other.scatter.size() > 0 ? &other.scatter(0, j) : nullptr;
    const double factor = pull[j];
    for (Index i = j; i < d; ++i) {
      double term = delta[i] * factor;
      if (added != nullptr) term += added[i];
      if (lost != nullptr) {
        term += lost[i];
        lost[i] = term - ((sum[i] + term) - sum[i]);
      }
      sum[i] += term;
    }
  });
}

}  // namespace

void Moments::convert(const Array& new_unit) {
  if ((new_unit == unit).all()) return;
  const Index d = cols();
  Array factor(d);
  for (Index j = 0; j < d; ++j) factor[j] = blank(j) ? 0 : new_unit[j] / unit[j];
  unit = new_unit;
  shift *= factor;
  offset *= factor;
  squares = squares * factor * factor;
  noise.scale(factor);
  if (lost.cols() != d) lost.resize(0, 0);
  for (Matrix* triangle : {&scatter, &lost}) {
    for_each_column(triangle->cols(), [&](Index j) {
      triangle->col(j).tail(d - j).array() *= factor.tail(d - j) * factor[j];
    });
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

void Moments::reweigh(double factor) {
  if (factor == 1) return;
  weight *= factor;
  if (weight == 0) rows = 0;
  squares *= factor;
  scatter.triangularView<Eigen::Lower>() *= factor;
  lost *= factor;
}

void Moments::merge(Moments other) {
  if (other.weight == 0 && cols() > 0) return;
  if (weight == 0) {
    *this = std::move(other);
    return;
  }
  share_units(other);
  const double total = weight + other.weight;
  const Array delta = (other.shift - shift) + (other.offset - offset);
  const Array pull = delta * (weight * (other.weight / total));
  squares += other.squares + delta * pull;
  if (scatter.size() > 0) add_scatter(*this, other, delta, pull);
  noise.merge(other.noise);
  // The mean moves from the heavier side, by the smaller step.
  if (other.weight > weight) {
    shift = std::move(other.shift);
    offset = other.offset - delta * (weight / total);
  } else {
    offset += delta * (other.weight / total);
  }
  for (Index j = 0; j < cols(); ++j) carry(shift[j], offset[j]);
  weight = total;
  rows += other.rows;
}

void Moments::append(const Moments& other) {
  weight = other.weight;
  rows = other.rows;
  for (const auto field : {&Moments::unit, &Moments::shift, &Moments::offset, &Moments::squares})
    detail::append(this->*field, other.*field);
}

void append(Array& front, const Array& back) {
  front.conservativeResize(front.size() + back.size());
  front.tail(back.size()) = back;
}

}  // namespace eigenpca::detail
