#include "solvers/randomized.hpp"

#include "base/parallel.hpp"
#include "kernels/algebra.hpp"
#include "solvers/direct.hpp"

namespace eigenpca::detail {

Effort randomized_effort(Index order, Index count, const Options& options) {
  const int automatic = 10 * count < order ? 7 : 5;
  const Index width = std::min(order, count + options.n_oversamples);
  // One pass finds a range and the last one projects on it; a block that spans everything is done.
  return {width, width == order
                     ? 1
                     : 2 + (options.iterated_power < 0 ? automatic : options.iterated_power)};
}

Spectrum randomized(const Operator& op, const Request& request, const Options& options) {
  Random random(options.random_state);
  // A rule for the count may find the block too small, and then it doubles.
  for (Index guess = std::max<Index>(request.expected, 1);; guess *= 2) {
    const auto [width, passes] = randomized_effort(op.size(), guess, options);
    Matrix basis;
    Matrix image = random_matrix(op.size(), width, random);
    for (int pass = 0; pass < passes; ++pass) {
      basis = std::move(image);
      orthonormalize(basis);
      checkpoint(real(pass) / passes);
      image = op.apply(basis);
    }
    Spectrum s = all_eigenpairs(product(mat(basis).t(), mat(image)));
    const Index count = s.count(request);
    if (width < op.size() && (count > guess || request.wanted(s.values.data(), width) < 0))
      continue;
    const Matrix rotation = s.vectors.leftCols(count);
    s.vectors = product(mat(basis), mat(rotation));
    const Matrix misses =
        product(mat(image), mat(rotation)) - s.vectors * s.values.head(count).asDiagonal();
    s.residual = count > 0 ? misses.colwise().norm().maxCoeff() / s.values[0] : 0;
    s.solver = Solver::randomized;
    s.exact = false;
    return s;
  }
}

}  // namespace eigenpca::detail
