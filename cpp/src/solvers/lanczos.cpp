#include "solvers/lanczos.hpp"

#include <stdexcept>

#include "base/parallel.hpp"
#include "solvers/costs.hpp"
#include "solvers/krylov.hpp"
#include "solvers/rounding.hpp"

namespace eigenpca::detail {
namespace {

/// The Ritz pairs at one step, and what they say of the search.
class Inspection {
 public:
  Inspection(const Krylov& krylov, const Request& request, const Spectrum& known, Index width,
             Index guess)
      : request_(request),
        locked_(known.values.size()),
        width_(width),
        values_(locked_ + krylov.size()) {
    values_.head(locked_) = known.values;
    Request local = request;
    local.expected = std::min(guess + width, krylov.size());
    local.wanted = [&](const double* ritz, Index found) {
      values_.segment(locked_, found) = Vector::Map(ritz, found);
      const Index wanted = request.wanted(values_.data(), locked_ + found);
      count = wanted < 0 ? -1 : std::max<Index>(wanted - locked_, 0);
      // A restart keeps more than is wanted, and the gap after the wanted ones sets the pace.
      return count < 0 ? -1 : count + (krylov.size() >= capacity() ? count / 2 + 2 * width : width);
    };
    ritz = krylov.ritz(local);
    local.wanted(ritz.values.data(), ritz.values.size());
    if (krylov.complete() && (count < 0 || count > krylov.size())) count = krylov.size();
    residuals_ = krylov.residuals(ritz.vectors);
  }

  /// The size at which the basis is restarted.
  Index capacity() const { return 3 * count + 16 * width_; }
  bool has_all_wanted() const { return count >= 0 && count < ritz.vectors.cols(); }
  double top() const { return values_[0]; }
  double worst_residual() const {
    return count > 0 ? residuals_.head(count).maxCoeff() / top() : 0;
  }

  /// How many times too large the worst residual still is.
  double shortfall(const LanczosLimits& limits, Index order) const {
    const Bound& bound = request_.bound;
    const double rest = ritz.values[count] + residuals_[count];
    double worst = worst_residual() / (limits.strictness * bound.residual);
    for (Index i = 0; i < count; ++i) {
      const double value = ritz.values[i];
      const double slack = bound.slack(value + residuals_[i], top());
      if (slack < product_error(value, ritz.values[0], top(), order, limits.single)) continue;
      // The error in a Ritz value is at most its residual r, and at most r^2 / gap.
      const double allowed = std::max(slack, std::sqrt(slack * std::max(value - rest, 0.0)) / 2);
      worst = std::max(worst, residuals_[i] / allowed);
    }
    return worst;
  }

  /// Whether the last wanted value lies in a bulk of noise, which Ritz values show only late.
  bool in_bulk(Index wanted, Index order) const {
    const Index i = std::min({wanted, ritz.vectors.rows() / 3, ritz.values.size()}) - 1;
    if (i < 0) return false;
    const double rest = request_.total - values_.head(locked_ + i).sum();
    return rest > 1e-9 * top() && ritz.values[i] < 3 * rest / real(order - locked_ - i);
  }

  /// The factor by which a step shrinks the residuals, as a logarithm (Chebyshev's rate).
  double rate(Index wanted, Index order) const {
    double gap = 1;
    if (has_all_wanted() && count > 0) {
      const double beyond = ritz.values[std::min(count + width_, ritz.values.size()) - 1];
      gap = beyond > 0 ? ritz.values[count - 1] / beyond - 1 : 1;
    }
    if (in_bulk(wanted, order)) {
      // Eigenvalue i lies (i / order)^(2/3) below the edge of the Marchenko-Pastur law.
      const auto depth = [&](Index i) { return std::pow(real(i) / real(order), 2.0 / 3); };
      gap = std::min(gap, 1.5 * (depth(wanted + width_) - depth(wanted)));
    }
    return std::acosh(1 + 2 * std::max(gap, 1e-6));
  }

  /// A block finds no more copies of an eigenvalue than it has columns. If it has found that many,
  /// there may be others, and they would displace the smaller values that it found.
  bool may_hide_copies() const {
    for (Index i = 0; i + width_ < count; ++i) {
      const double slack = request_.bound.slack(ritz.values[i], top());
      const double blur = slack + 10 * residuals_.segment(i, width_).maxCoeff();
      if (ritz.values[i] - ritz.values[i + width_ - 1] <= blur &&
          ritz.values[i] - ritz.values[count - 1] > slack) {
        return true;
      }
    }
    return false;
  }

  Spectrum result(const Krylov& krylov) const {
    const Index values = krylov.complete() ? ritz.values.size() : count + 1;
    return {values_.head(locked_ + values), krylov.vectors(ritz.vectors.leftCols(count)),
            Solver::lanczos, worst_residual()};
  }

  Spectrum ritz;
  Index count = -1;  // the pairs that are wanted, after the locked ones; -1 if not yet known

 private:
  const Request& request_;
  Index locked_;
  Index width_;
  Vector values_;  // the locked ones, then the Ritz values
  Vector residuals_;
};

std::optional<Spectrum> search(const Operator& op, const Request& request, LanczosLimits limits,
                               const Spectrum& known, Index width) {
  const Index order = op.size();
  Krylov krylov(op, known.vectors, width);
  Index guess = std::max<Index>(request.expected - known.values.size(), 1);
  double spent = 0;
  const auto look_seconds = [&](Index size) {
    return subset_eigen_seconds(size, std::min(size, guess + width), std::min(size, guess + width));
  };
  for (int step = 1, next_look = 3; step <= 20000; ++step) {
    krylov.extend();
    const Index size = krylov.size();
    const double step_seconds = op.seconds(width) + orthogonalize_seconds(order, size, width);
    spent += step_seconds;
    if (!krylov.complete() && step < next_look) continue;
    spent += look_seconds(size);

    const Inspection seen(krylov, request, known, width, guess);
    if (krylov.complete()) return seen.result(krylov);
    guess = seen.count >= 0 ? std::max<Index>(seen.count, 1) : std::max(guess, size / 2);
    double steps_left =
        std::max(0.0, real(2 * guess - size) / real(width) + (seen.has_all_wanted() ? 0 : 6));
    double shortfall = 1e-2 / request.bound.residual;
    if (seen.has_all_wanted()) {
      shortfall = seen.shortfall(limits, order);
      if (shortfall <= 1) {
        if (!seen.may_hide_copies()) return seen.result(krylov);
        return search(op, request, limits, known, std::min(seen.count, 4 * width));
      }
    }
    steps_left = std::max(steps_left, 0.7 * std::log(shortfall) / seen.rate(guess, order));
    // What is left: the steps, on a growing basis, and at least one more look.
    const auto size_after = [&](double steps) {
      return std::min(order, size + std::lround(steps) * width);
    };
    const Index last = size_after(std::min(steps_left, 4.0 * step));
    const double ahead =
        steps_left * (op.seconds(width) + orthogonalize_seconds(order, (size + last) / 2, width)) +
        look_seconds(last);
    if (ahead + (seen.count < 0 ? 2 : 0.3) * spent > limits.seconds) return std::nullopt;
    checkpoint(step / (step + steps_left));
    // If a look costs many steps, it is better to overshoot than to look again.
    const double price = look_seconds(size_after(std::min(steps_left, 2.0 * step))) / step_seconds;
    next_look = step + 1 +
                static_cast<int>(std::min(
                    {steps_left * 1.2 + price / 5, 4 * price, limits.seconds / step_seconds / 2}));
    if (seen.has_all_wanted() && size >= seen.capacity()) {
      krylov.restart(seen.ritz, std::min(seen.ritz.vectors.cols(), seen.count * 3 / 2 + 2 * width));
    }
  }
  if (std::isfinite(limits.seconds)) return std::nullopt;
  throw std::runtime_error(
      "eigenpca: Lanczos iteration did not converge. Try svd_solver='randomized'.");
}

}  // namespace

std::optional<Spectrum> lanczos(const Operator& op, const Request& request, LanczosLimits limits,
                                const Spectrum& known) {
  const Index count = request.expected - known.values.size();
  return search(op, request, limits, known, lanczos_width(count, op.least_width(count)));
}

}  // namespace eigenpca::detail
