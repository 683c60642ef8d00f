#include "solvers/lanczos.hpp"

#include <stdexcept>

#include "base/parallel.hpp"
#include "solvers/costs.hpp"
#include "solvers/lanczos_schedule.hpp"

namespace eigenpca::detail {
namespace {

/// Far more than any spectrum has needed; it only keeps a fault from becoming a hang.
constexpr int most_steps = 20000;
/// How much wider the block becomes when it may have hidden copies of an eigenvalue.
constexpr Index widening = 4;

std::optional<LanczosResult> search(const Operator& op, const Request& request,
                                    const LanczosLimits& limits, const Spectrum& known, Index width,
                                    const Matrix& start) {
  Krylov krylov(op, known.vectors, width, start);
  LanczosSchedule schedule(op, krylov, request, request.expected - known.values.size());
  for (int step = 0; step < most_steps; ++step) {
    krylov.extend();
    if (!schedule.is_time_for_ritz()) continue;
    const RitzPairs ritz(krylov, request, known, schedule.guess());
    if (krylov.complete()) return ritz.result();
    const std::optional<double> shortfall =
        ritz.has_all_wanted() ? std::optional(ritz.shortfall(limits)) : std::nullopt;
    if (shortfall && *shortfall <= 1) {
      if (!ritz.may_hide_copies()) return ritz.result();
      return search(op, request, limits, known, widening * width, {});
    }
    if (!schedule.is_worth_going_on(ritz, shortfall, limits.seconds)) {
      // A block that spans a whole cluster converges as quickly as on a lone value.
      LanczosLimits left = limits;
      left.seconds -= schedule.spent();
      if (!ritz.ends_in_cluster() || widening * schedule.spent() > left.seconds)
        return std::nullopt;
      return search(op, request, left, known, widening * width, {});
    }
    if (const Index keep = ritz.restart_size()) krylov.restart(ritz.pairs(), keep);
  }
  if (std::isfinite(limits.seconds)) return std::nullopt;
  throw std::runtime_error(
      "eigenpca: Lanczos iteration did not converge. Try svd_solver='randomized'.");
}

}  // namespace

std::optional<LanczosResult> lanczos(const Operator& op, Request request,
                                     const LanczosLimits& limits, const Spectrum& known,
                                     const Matrix& start) {
  if (request.all_values) {
    // A value is known to be right only by its vector's residual.
    request.wanted = [all = request.max_rank](const double*, Index) { return all; };
    request.expected = request.max_rank;
    request.all_values = false;
  }
  const Index count = request.expected - known.values.size();
  const Index width = start.cols() > 0 ? start.cols() : lanczos_width(count, op.least_width(count));
  return search(op, request, limits, known, width, start);
}

}  // namespace eigenpca::detail
