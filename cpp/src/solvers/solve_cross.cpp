#include "solvers/solve_cross.hpp"

#include "kernels/algebra.hpp"
#include "solvers/costs.hpp"
#include "solvers/direct.hpp"
#include "solvers/refine.hpp"
#include "solvers/solve_matrix.hpp"

namespace eigenpca::detail {
namespace {

/// Each correction squares the noise; if this many have not been enough, more will not be.
constexpr int most_corrections = 3;
/// Lanczos converges sooner from a narrow random block than from a good one that is wider than
/// this.
constexpr Index widest_start = 24;
/// Columns count as graded if the least deviation is under this share of the largest.
constexpr double graded_deviation = 1e-3;
/// A value is set apart from what lies below it if it is this many times their errors.
constexpr double separation = 100;
/// Means that were summed in float are off by up to 1e-6 deviations, which matters only to
/// eigenvalues under this share of the total.
constexpr double blurred_by_means = 1e-8;
/// With less than these shares of the variance left out, noise spoils the total less what is kept,
/// and then even the rows' distances from the components.
constexpr double least_rest_by_difference = 1e-4;
constexpr double least_rest_by_distance = 1e-6;

/// What the evidence says of a spectrum.
struct Verdict {
  CrossErrors errors;
  std::vector<Index> at_risk = {};  ///< The components that may be outside the bound,
  bool vectors_at_risk = false;     ///< and whether more than their values may be.
  bool unresolved = false;          ///< Even without noise, some would be.
};

class CrossSolver {
 public:
  CrossSolver(Centered& data, Cross cross, const Plan& plan, Request& request,
              const Options& options)
      : data_(data),
        cross_(cross.matrix.size() > 0 ? std::move(cross) : data.cross()),
        plan_(plan),
        request_(request),
        options_(options),
        has_float_means_(is_noisy() && of_features() && !plan.corrected) {}

  Spectrum solve() {
    decompose();
    while (s_.exact && count() > 0) {
      const Verdict verdict = check();
      const double residual = s_.residual + verdict.errors.residuals.maxCoeff() / s_.values[0];
      if (verdict.unresolved && !s_.graded && prefers_graded()) {
        s_ = solve_graded(cross_.matrix, s_.solver);
      } else if (prefers_correction(verdict)) {
        correct(verdict.at_risk);
      } else if (verdict.at_risk.empty() || (!verdict.vectors_at_risk && refine(verdict))) {
        s_.residual = std::max(s_.residual, residual);
        break;
      } else {
        sum_again();
      }
    }
    if (mended_.size() > 0) s_.rough = s_.values.size() - count();
    return std::move(s_);
  }

 private:
  bool of_features() const { return data_.side() == Side::features; }
  bool is_noisy() const { return cross_.noise.any(); }
  bool is_graded(double share = graded_deviation) const {
    return of_features() && request_.columns->least_share < share;
  }
  /// Whether a graded solve is all that the bound asks for.
  bool sums_suffice() const { return of_features() && !is_noisy() && request_.bound.is_local(); }
  Index order() const { return data_.size(); }
  Index count() const { return s_.count(request_); }

  void decompose() {
    const bool wants_all =
        request_.expected >= request_.max_rank && options_.svd_solver == Solver::automatic;
    if (s_.graded || (wants_all && is_graded(graded_deviation * graded_deviation))) {
      s_ = solve_graded(cross_.matrix, s_.solver);
    } else if (plan_.corrected && is_noisy()) {
      const bool warm = mended_.cols() <= widest_start;
      s_ = solve_matrix(cross_.matrix, request_for_correction(), options_,
                        warm ? mended_ : Matrix());
    } else {
      s_ = solve_matrix(cross_.matrix, request_, options_);
    }
  }

  /// Noise mixes the vectors just past the wanted ones in most, so they are corrected too; Lanczos
  /// finds them anyway. Before a correction, they need be no better than the noise.
  Request request_for_correction() const {
    constexpr double noise_level = 1e-4;
    Request request = request_;
    if (!suits_iteration(order(), request_, options_)) {
      request.expected = correction_width(request_.expected, order());
      request.wanted = [width = request.expected](const double*, Index) { return width; };
    }
    if (mended_.size() == 0) request.bound.relative = request.bound.residual = noise_level;
    return request;
  }

  Verdict check() const {
    // After a graded solve, a direction that cancelled might still belong among the wanted ones.
    const Index checked = s_.graded && !is_noisy() ? request_.max_rank : count();
    Verdict verdict{CrossErrors(s_, checked, cross_, mended_, request_, of_features())};
    CrossErrors& errors = verdict.errors;
    for (Index i = count(); i < checked; ++i)
      errors.allowed[i] = std::max(errors.allowed[i], (s_.values[count() - 1] - s_.values[i]) / 2);
    verdict.unresolved = (errors.in_double.array() > errors.allowed.array()).any() ||
                         (is_graded() && !is_noisy() && !is_resolved(s_, request_));
    if (plan_.final && sums_suffice()) return verdict;
    const double allowed_residual = (request_.bound.residual - s_.residual) * s_.values[0];
    const bool blurs_rest = is_rest_blurred();
    for (Index i = 0; i < checked; ++i) {
      const bool vector_at_risk =
          is_noisy() && (blurs_rest || errors.residuals[i] > allowed_residual);
      if (vector_at_risk || errors.values[i] > errors.allowed[i]) verdict.at_risk.push_back(i);
      verdict.vectors_at_risk = verdict.vectors_at_risk || vector_at_risk;
    }
    return verdict;
  }

  /// Whether noise has spoiled the variance that is left out. Data in memory has it measured later.
  bool is_rest_blurred() const {
    if (!is_noisy() || count() >= request_.max_rank) return false;
    const double rest = 1 - s_.values.head(count()).sum() / request_.total;
    if (data_.shape().fetch_seconds > 0) return rest < least_rest_by_difference;
    const bool reaches_rest = s_.values[count() - 1] < least_rest_by_distance * request_.total;
    return rest < least_rest_by_distance && !reaches_rest && corrections_ == 0;
  }

  /// A graded solve needs no pass, but helps only if the sums themselves are good enough.
  bool prefers_graded() const {
    if (plan_.final && sums_suffice()) return true;
    return (is_graded() || sums_suffice()) && !suits_lanczos(graded_eigen_seconds(order()));
  }

  double exact_pass_seconds(Index width) const {
    return pass_seconds(data_.shape(), data_.shape().in_double().apply_seconds(width));
  }
  double sum_again_seconds() const {
    return cross_route_seconds(data_.shape().in_double(), matrix_eigen_seconds(order(), request_));
  }
  double tail_seconds(Index head, Index end) const {
    return refine_tail_seconds(data_.shape(), end - head) +
           (end <= s_.vectors.cols() ? 0 : full_eigen_seconds(order()));
  }
  bool suits_lanczos(double other_seconds) const {
    constexpr double least_steps = 4;
    const double least = exact_pass_seconds(count()) + least_steps * exact_pass_seconds(8);
    return !request_.all_values && 2 * least < other_seconds;
  }

  bool prefers_correction(const Verdict& verdict) const {
    if (verdict.at_risk.empty() || !is_noisy() || verdict.unresolved ||
        corrections_ == most_corrections)
      return false;
    if (plan_.corrected) return true;
    if (is_rest_blurred() && data_.shape().fetch_seconds > 0) return false;
    for (const Index i : verdict.at_risk) {
      // Vectors that the noise has swamped say nothing of where to look.
      if (separation * verdict.errors.values[i] > s_.values[i]) return false;
    }
    const double seconds =
        exact_pass_seconds(static_cast<Index>(verdict.at_risk.size()) + mended_.cols()) +
        matrix_eigen_seconds(order(), request_);
    return seconds < sum_again_seconds() &&
           (verdict.vectors_at_risk || seconds < tail_seconds(verdict.at_risk.front(), order()));
  }

  void correct(std::vector<Index> chosen) {
    use_exact_data(s_.values[chosen.back()], false);
    ++corrections_;
    if (plan_.corrected) {
      mended_ =
          s_.vectors.leftCols(std::min(s_.vectors.cols(), correction_width(count(), order())));
    } else {
      chosen.resize(std::min<Index>(static_cast<Index>(chosen.size()), order() - mended_.cols()));
      const auto added = static_cast<Index>(chosen.size());
      mended_.conservativeResize(order(), mended_.cols() + added);
      mended_.rightCols(added) = s_.vectors(Eigen::placeholders::all, chosen);
      orthonormalize(mended_);
    }
    mend(data_, cross_.matrix, mended_);
    decompose();
  }

  void use_exact_data(double least_value, bool strict) {
    begin_stage("refining");
    data_.use_double(strict);
    if (has_float_means_ && least_value < blurred_by_means * request_.total) {
      data_.recentre();
      has_float_means_ = false;
    }
  }

  void sum_again() {
    use_exact_data(0, false);
    mended_.resize(0, 0);
    cross_ = {};
    cross_ = data_.cross();
    request_.total = cross_.matrix.trace();
    decompose();
  }

  /// How many vectors span enough for refine_tail. With residuals R, and a gap to the values that
  /// are left out, its values err by at most |R|^2 / gap (Mathias, 1998).
  Index end_of_tail(const Verdict& verdict, Index head) const {
    const bool needs_later_values = request_.all_values && count() < request_.max_rank;
    if (is_noisy() || s_.graded || needs_later_values) return order();
    const double last = s_.values[count() - 1];
    const double residual = verdict.errors.residuals.maxCoeff() + s_.residual * s_.values[0];
    const double slack = request_.slack(last, s_.values[0]);
    const Index most = std::min(s_.vectors.cols(), s_.values.size() - 1);
    for (Index end = count(); end <= most; ++end) {
      const double gap = last - s_.values[end] - 2 * residual;
      if (real(end - head) * residual * residual <= slack * gap) return end;
    }
    return order();
  }

  /// Finds the values from the first at risk on again, from the data. False if summing again in
  /// double would be quicker.
  bool refine(const Verdict& verdict) {
    const double blur = verdict.errors.values(verdict.at_risk).maxCoeff();
    const Index head =
        std::min<Index>(verdict.at_risk.front(), (s_.values.array() > separation * blur).count());
    if (is_noisy() && (plan_.corrected || head == 0)) return false;
    const Index end = end_of_tail(verdict, head);
    const double by_tail = tail_seconds(head, end);
    const double seconds = is_noisy() ? std::min(by_tail, sum_again_seconds()) : by_tail;
    const double least_value = s_.values[verdict.at_risk.back()] - blur;
    if (suits_lanczos(seconds)) {
      use_exact_data(least_value, true);
      if (auto refined = refine_leading(data_, s_, head, request_, seconds)) {
        s_ = std::move(*refined);
        return true;
      }
    }
    if (seconds < by_tail) return false;
    use_exact_data(least_value, true);
    if (s_.vectors.cols() < end) find_all_vectors();
    s_.vectors.conservativeResize(Eigen::NoChange, end);
    for (int round = 0; round < most_corrections; ++round) {
      const double left = refine_tail(data_, s_, head);
      if (!is_noisy() || left <= request_.slack(s_.values[count() - 1], s_.values[0])) break;
    }
    return true;
  }

  void find_all_vectors() {
    const Solver solver = s_.solver;
    s_ = is_graded() ? solve_graded(cross_.matrix, solver) : all_eigenpairs(cross_.matrix);
    s_.solver = solver;
  }

  Centered& data_;
  Cross cross_;
  const Plan& plan_;
  Request& request_;
  const Options& options_;
  bool has_float_means_;
  Spectrum s_;
  Matrix mended_;  // the span on which cross_ is exact
  int corrections_ = 0;
};

}  // namespace

Spectrum solve_cross(Centered& data, Cross cross, const Plan& plan, Request& request,
                     const Options& options) {
  return CrossSolver(data, std::move(cross), plan, request, options).solve();
}

}  // namespace eigenpca::detail
