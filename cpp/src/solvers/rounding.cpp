#include "solvers/rounding.hpp"

#include <vector>

namespace eigenpca::detail {
namespace {

constexpr double single_epsilon = std::numeric_limits<float>::epsilon();

/// The most that sum(u_j^2 * diagonal_j) can be, for a unit u orthogonal to the `known` vectors.
double heaviest_unknown(const Vector& diagonal, const MatrixRef& known) {
  const Vector covered = known.rowwise().squaredNorm();
  std::vector<std::pair<double, double>> columns;
  columns.reserve(diagonal.size());
  for (Index j = 0; j < diagonal.size(); ++j) columns.emplace_back(diagonal[j], 1 - covered[j]);
  std::sort(columns.rbegin(), columns.rend());
  double left = 1;
  double sum = 0;
  for (const auto& [variance, room] : columns) {
    const double taken = std::clamp(room, 0.0, left);
    sum += taken * variance;
    left -= taken;
  }
  return sum;
}

}  // namespace

double product_error(double value, double first, double top, Index order, bool single) {
  if (!single) return 64 * epsilon * std::sqrt(top * std::max(first, 0.0));
  return single_epsilon *
         (4 * std::sqrt(top * std::max(value, 0.0)) + 8 * top / std::sqrt(real(order)));
}

// An entry's error is proportional to its two columns' deviations, so an eigenvalue's is to the
// variance of the columns that its vector draws on. Float errors average out across tiles.
Vector cross_errors(const Spectrum& s, Index count, const Matrix& cross, const Shape& shape) {
  const double order = real(cross.rows());
  const double solving = 64 * epsilon * s.values[0];
  if (!shape.single) {
    const double summing = epsilon * (32 + 4 * std::sqrt(order + real(shape.length) / 256));
    return Vector::Constant(count, solving + summing * cross.diagonal().maxCoeff());
  }
  const double summing =
      single_epsilon * (32 + 4 * std::sqrt(order / (1 + real(shape.length) / 256)));
  const Vector diagonal = cross.diagonal();
  const double unknown = heaviest_unknown(diagonal, s.vectors.leftCols(count));
  Vector errors(count);
  for (Index i = 0; i < count; ++i) {
    errors[i] = solving + summing * std::max(unknown, s.vectors.col(i).cwiseAbs2().dot(diagonal));
  }
  return errors;
}

Index count_certain(const Spectrum& s, const Vector& errors, const Bound& bound) {
  Index certain = 0;
  while (certain < errors.size() && errors[certain] <= bound.slack(s.values[certain], s.values[0]))
    ++certain;
  return certain;
}

}  // namespace eigenpca::detail
