#include "solvers/subset.hpp"

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "kernels/algebra.hpp"
#include "solvers/costs.hpp"
#include "solvers/tridiagonal_form.hpp"

namespace eigenpca::detail {
namespace {

constexpr Index batch = 16;  // what one bisection finds at no extra cost

void find_values(Bands t, Range ranks, Vector& values) {
  const int threads = threads_for(20e-9 * real(t.order) * real(ranks.size));
  parallel_for((ranks.size + batch - 1) / batch, threads, [&](Index task) {
    const Index first = ranks.begin + task * batch;
    if (t.order > 1000) checkpoint();
    kernels().bisect(t, first, std::min(batch, ranks.end() - first), &values[first]);
  });
}

bool find_vectors(Bands t, const Vector& values, Matrix& vectors) {
  // A cluster's vectors stay together, since each is kept orthogonal to those before it.
  std::vector<Range> groups{{0, 0}};
  double pairs = 0;
  for (Index j = 0, first_close = 0; j < vectors.cols(); ++j) {
    while (values[first_close] - values[j] > cluster_gap) ++first_close;
    pairs += real(j - first_close);
    if (first_close == j && groups.back().size >= batch) groups.push_back({j, 0});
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
  const TridiagonalForm reduction(a);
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
  s.vectors = large_matrix(order, count < 0 ? order : std::min(count, order));
  if (!find_vectors(reduction.bands(), scaled, s.vectors)) return std::nullopt;
  reduction.reflect(s.vectors);
  if (!s.is_finite()) return std::nullopt;
  orthonormalize(s.vectors);
  return s;
}

}  // namespace eigenpca::detail
