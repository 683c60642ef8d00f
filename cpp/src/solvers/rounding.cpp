// With N the rounding of A, the product errs by E = A'N + N'A, and by float sums whose errors are
// independent between entries. For a unit vector v, both v'Ev and Ev are sums of many independent
// terms, so they are close to normal, with variances that follow from the Noise.
#include "solvers/rounding.hpp"

#include <vector>

#include "kernels/algebra.hpp"
#include "kernels/triangle.hpp"

namespace eigenpca::detail {
namespace {

/// Errors are taken at this many deviations, which a normal variable passes once in a million.
constexpr double deviations = 5;
/// A direct solver needs none of the bound for its iteration, so rounding gets most of both halves.
constexpr double slacks_for_rounding = 1.7;

/// Of a sum in double, over the size of its terms: runs of 256 equal terms drift by up to 64 eps,
/// and the entries' errors add up as a random walk.
double summing_error(Index order) { return epsilon * (64 + 4 * std::sqrt(real(order))); }

/// What the noise does along one direction v.
struct Exposure {
  double rounding = 0;  ///< sum(v_j^2 * variance_j), for the largest variances
  double reach = 0;     ///< sum(v_j^2 * diagonal_j)
  double value = 0;     ///< v' A'A v
  double typical = 0;   ///< As `rounding`, for the typical variances.

  Exposure at_least(const Exposure& other) const {
    return {std::max(rounding, other.rounding), std::max(reach, other.reach), value};
  }
};

class NoiseModel {
 public:
  NoiseModel(const Cross& cross, double top)
      : relative_(cross.noise.relative), diagonal_(cross.matrix.diagonal().cwiseMax(0)), top_(top) {
    const auto column = [&](Noise::Kind kind) {
      return cross.noise.variance.size() > 0 ? Vector(cross.noise.variance.col(kind))
                                             : Vector::Zero(diagonal_.size());
    };
    variance_ = column(Noise::largest);
    typical_ = column(Noise::typical);
    trace_ = diagonal_.sum();
    largest_ = {variance_.maxCoeff(), diagonal_.maxCoeff()};
    all_rounding_ = typical_.sum();
  }

  Exposure along(const Vector& v, double value) const {
    return {v.cwiseAbs2().dot(variance_), v.cwiseAbs2().dot(diagonal_), std::max(value, 0.0),
            v.cwiseAbs2().dot(typical_)};
  }
  Exposure beyond(const Matrix& known) const {
    return {heaviest_unknown(variance_, known), heaviest_unknown(diagonal_, known)};
  }

  /// In an eigenvalue that is one of `cluster` close ones, which move as those of a random matrix
  /// do: by up to 2 * sqrt(cluster) deviations (Wigner). The last term is the noise's own variance.
  double value_error(const Exposure& v, Index cluster) const {
    const double deviation =
        2 * std::sqrt(v.rounding * v.value) + std::sqrt(2.0) * relative_ * v.reach;
    return (deviations + 2 * std::sqrt(real(cluster - 1))) * deviation +
           2 * v.rounding * real(diagonal_.size());
  }

  /// The length of a normal vector: the root of its whole variance, and some deviations along its
  /// longest axis.
  double residual(const Exposure& v) const {
    const double sums = relative_ * relative_ * v.reach;
    return std::sqrt((v.typical + sums) * trace_ + v.value * all_rounding_) +
           deviations / 2 *
               std::sqrt(v.rounding * top_ + v.value * largest_.rounding + sums * largest_.reach);
  }

 private:
  double relative_;
  Vector diagonal_;
  Vector variance_;
  Vector typical_;
  double top_;
  double trace_ = 0;
  double all_rounding_ = 0;
  Exposure largest_;
};

/// Only the part of each vector outside the mended span meets the noise.
std::vector<Exposure> exposures(const NoiseModel& model, const Spectrum& s, Index count,
                                const Cross& cross, const Matrix& mended) {
  std::vector<Exposure> found;
  if (mended.size() == 0) {
    for (Index i = 0; i < count; ++i) found.push_back(model.along(s.vectors.col(i), s.values[i]));
    return found;
  }
  Matrix outside = s.vectors.leftCols(count);
  project_out(outside, mended);
  const Matrix image = Symmetric(cross.matrix).times(outside);
  for (Index i = 0; i < count; ++i)
    found.push_back(model.along(outside.col(i), outside.col(i).dot(image.col(i))));
  return found;
}

void add_noise(CrossErrors& errors, const Spectrum& s, const Cross& cross, const Matrix& mended) {
  const Index count = errors.values.size();
  const Index order = cross.matrix.rows();
  const NoiseModel model(cross, s.values[0]);
  // Directions that have no vector here are taken to be as exposed as they can be.
  const Matrix& covered = mended.size() > 0 && s.vectors.cols() < order ? mended : s.vectors;
  const Exposure unknown = model.beyond(covered);
  const std::vector<Exposure> own = exposures(model, s, count, cross, mended);
  for (Index i = 0; i < count; ++i) {
    const Exposure widest =
        Exposure{0, 0, std::max(s.values[i], 0.0)}.at_least(own[i]).at_least(unknown);
    const double window = model.value_error(widest, order);
    const Index above = (s.values.array() > s.values[i] + window).count();
    const Index end = (s.values.array() >= s.values[i] - window).count();
    const Index cluster = (end == s.values.size() ? order : end) - above;
    const bool meets_unknown =
        above + cluster > covered.cols() && (mended.size() == 0 || i < mended.cols());
    errors.values[i] += model.value_error(meets_unknown ? widest : own[i], cluster);
    errors.residuals[i] += model.residual(own[i]);
  }
}

/// Noise may leave the matrix indefinite, which Cholesky's method cannot follow. What it had to
/// leave out shows in the residuals.
void add_misfit(CrossErrors& errors, const Spectrum& s, const Matrix& cross) {
  const Index count = errors.values.size();
  const auto vectors = s.vectors.leftCols(count);
  const Matrix misses =
      Symmetric(cross).times(vectors) - vectors * s.values.head(count).asDiagonal();
  for (Index i = 0; i < count; ++i) {
    errors.values[i] += 2 * std::abs(vectors.col(i).dot(misses.col(i)));
    errors.residuals[i] += misses.col(i).norm();
  }
}

}  // namespace

double heaviest_unknown(const Vector& weights, const MatrixRef& known) {
  if (known.cols() == weights.size()) return 0;
  if (known.cols() == 0) return weights.maxCoeff();
  Vector covered = Vector::Zero(known.rows());
  for (const auto vector : known.colwise()) covered += vector.cwiseAbs2();
  std::vector<std::pair<double, double>> columns;
  columns.reserve(weights.size());
  for (Index j = 0; j < weights.size(); ++j) {
    const double room = 1 - covered[j];
    columns.emplace_back(weights[j], room > solver_rounding ? room : 0);
  }
  std::sort(columns.rbegin(), columns.rend());
  double left = 1;
  double sum = 0;
  for (const auto& [weight, room] : columns) {
    const double taken = std::min(room, left);
    sum += taken * weight;
    left -= taken;
  }
  return sum;
}

// A * v errs by eps times the columns that v draws on, and A' brings that back at the size of the
// first value that is left. In float, each entry of the result is rounded as well, and 1 /
// sqrt(order) of that falls along any one vector. The factors are twice the largest errors seen.
double ProductRounding::error(double value, double first, double top) const {
  if (!in_float) {
    first = std::max(first, 0.0);
    return solver_rounding * std::sqrt(first * std::clamp(reach, first, std::max(top, first)));
  }
  return std::numeric_limits<float>::epsilon() *
         (4 * std::sqrt(top * std::max(value, 0.0)) + 8 * top / std::sqrt(real(order)));
}

void clear_rounding(Spectrum& s, const ProductRounding& rounding) {
  const double top = s.values[0];
  for (double& value : s.values) value = value > rounding.error(value, top, top) ? value : 0;
}

CrossErrors::CrossErrors(const Spectrum& s, Index count, const Cross& cross, const Matrix& mended,
                         const Request& request, bool of_features)
    : in_double(count), allowed(count) {
  const double top = s.values[0];
  const Vector diagonal = cross.matrix.diagonal();
  const double summing = summing_error(diagonal.size());
  const double ordinary = solver_rounding * top + summing * diagonal.maxCoeff();
  const bool by_columns = s.graded && of_features;
  for (Index i = 0; i < count; ++i) {
    const auto v = s.vectors.col(i);
    in_double[i] = by_columns ? summing * v.cwiseAbs2().dot(diagonal) : ordinary;
    allowed[i] = slacks_for_rounding *
                 (by_columns ? request.bound.slack(s.values[i], top, request.columns->share_of(v))
                             : request.slack(s.values[i], top));
  }
  values = in_double;
  residuals.setConstant(count, ordinary);
  if (cross.noise.any()) add_noise(*this, s, cross, mended);
  if (cross.noise.any() && s.graded) add_misfit(*this, s, cross.matrix);
}

}  // namespace eigenpca::detail
