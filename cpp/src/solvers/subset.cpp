#include "solvers/subset.hpp"

#include <memory>

#include "base/parallel.hpp"
#include "kernels/algebra.hpp"
#include "solvers/costs.hpp"

namespace eigenpca::detail {
namespace {

constexpr Index batch = 16;  // what one bisection finds at no extra cost

/// A matrix as norm * Q * T * Q', with T tridiagonal and Q a product of reflections.
class Reduction {
 public:
  explicit Reduction(const MatrixRef& a) : n_(a.rows()), below_(Array::Zero(n_ + 1)) {
    // The last column holds the reflections' factors.
    packed_.resize(n_, n_ + 1);
    packed_.leftCols(n_) = a;
    kernels().tridiagonalize(mat(packed_).middle_cols(0, n_), &packed_(0, n_));
    diagonal_ = packed_.diagonal();
    below_.segment(1, n_ - 1) = packed_.diagonal(-1);
    // Gershgorin's bound
    norm_ = (diagonal_.abs() + below_.head(n_).abs() + below_.tail(n_).abs()).maxCoeff() + 1e-290;
    diagonal_ /= norm_;
    below_ /= norm_;
  }

  double norm() const { return norm_; }
  Bands bands() const { return {diagonal_.data(), below_.data(), n_}; }

  /// x = Q * x, a block of reflections at a time (the UT transform; Joffrain et al., 2006).
  void reflect(Matrix& x) const {
    const Index width = std::clamp<Index>(x.cols() / 8 * 8, 8, 48);
    for (Index end = n_ - 1; end > 0; end -= width) {
      checkpoint();
      const Index count = std::min(width, end);
      const Index height = n_ - 1 - (end - count);
      Matrix v = Matrix::Zero(height, count);  // last reflection first
      Array inverse = Array::Ones(count);
      for (Index c = 0; c < count; ++c) {
        const Index j = end - 1 - c;
        if (packed_(j, n_) == 0) continue;
        inverse[c] = 1 / packed_(j, n_);
        v.col(c).tail(n_ - 1 - j) << 1, packed_.col(j).tail(n_ - 2 - j);
      }
      Matrix lower = product(mat(v).t(), mat(v));
      lower.diagonal() = inverse;
      const Mat<double> rows = mat(x.bottomRows(height));
      Matrix along = product(rows.t(), mat(v));
      kernels().divide(mat(along), mat(lower));
      multiply(rows, mat(v), mat(along).t(), Update::subtract);
    }
  }

 private:
  Index n_;
  Matrix packed_;
  Array diagonal_;
  Array below_;
  double norm_ = 0;
};

void find_values(Bands t, Range ranks, Vector& values) {
  const int threads = threads_for(20e-9 * real(t.order) * real(ranks.size));
  parallel_for((ranks.size + batch - 1) / batch, threads, [&](Index task) {
    const Index first = ranks.begin + task * batch;
    if (t.order > 1000) checkpoint();
    kernels().bisect(t, first, std::min(batch, ranks.end() - first), &values[first]);
  });
}

bool find_vectors(Bands t, const Vector& values, Matrix& vectors) {
  // Twins stay together, since each is kept orthogonal to those before it.
  std::vector<Range> groups{{0, 0}};
  double pairs = 0;
  for (Index j = 0, twin = 0; j < vectors.cols(); ++j) {
    while (values[twin] - values[j] > twin_gap) ++twin;
    pairs += real(j - twin);
    if (twin == j && groups.back().size >= batch) groups.push_back({j, 0});
    ++groups.back().size;
  }
  const double steering = 0.6e-9 * pairs * real(t.order);
  if (steering > std::min(full_eigen_seconds(t.order), 0.5)) return false;
  std::atomic<bool> converged{true};
  const int threads = threads_for(35e-9 * real(vectors.size()));
  parallel_for(static_cast<Index>(groups.size()), threads, [&](Index g) {
    const auto [first, count] = groups[g];
    if (t.order > 1000) checkpoint();
    if (!kernels().inverse_iterate(t, values.data() + first,
                                   mat(vectors).middle_cols(first, count)))
      converged = false;
  });
  return converged;
}

}  // namespace

std::optional<Spectrum> subset(const MatrixRef& a, const Request& request) {
  const Index order = a.rows();
  const Reduction reduction(a);
  Vector scaled(order);
  Spectrum s;
  Index count = -1;
  // One value beyond the wanted ones shows whether the last is tied.
  for (Index known = 0; known < order && (count < 0 || count >= known);) {
    const Index guess = request.all_values ? order
                        : count >= 0       ? count
                                           : std::max(request.expected, known * 3 / 2);
    const Index next = std::min(order, (guess / batch + 1) * batch);
    find_values(reduction.bands(), {known, next - known}, scaled);
    known = next;
    s.values = scaled.head(known) * reduction.norm();
    count = request.wanted(s.values.data(), known);
  }
  s.vectors.resize(order, count < 0 ? order : std::min(count, order));
  if (!find_vectors(reduction.bands(), scaled, s.vectors)) return std::nullopt;
  reduction.reflect(s.vectors);
  if (!s.is_finite()) return std::nullopt;
  orthonormalize(s.vectors);
  return s;
}

}  // namespace eigenpca::detail
