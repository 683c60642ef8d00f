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
/// Columns count as graded if the least deviation is under this share of the largest.
constexpr double graded_share = 1e-3;
/// A value is set apart from what lies below it if it is this many times their errors.
constexpr double separation = 100;
/// Means that were summed in float are off by up to 1e-6 deviations, which matters only to
/// eigenvalues under this share of the total.
constexpr double blurred_by_means = 1e-8;

class CrossSolver {
 public:
  CrossSolver(Centered& data, Cross cross, const Plan& plan, Request& request,
              const Options& options)
      : data_(data), cross_(std::move(cross)), plan_(plan), request_(request), options_(options) {}

  Spectrum solve() {
    if (cross_.matrix.size() == 0) cross_ = data_.cross();
    has_float_means_ = cross_.noise.any() && of_features();
    decompose();
    while (s_.exact && s_.count(request_) > 0 && !check_or_improve()) {
    }
    if (mended_.size() > 0) s_.rough = s_.values.size() - s_.count(request_);
    return std::move(s_);
  }

 private:
  bool of_features() const { return data_.side() == Side::features; }
  bool is_graded() const { return of_features() && request_.columns->least_share < graded_share; }
  Index order() const { return data_.size(); }

  void decompose(const Matrix& start = {}) {
    const bool wants_all = request_.expected >= request_.max_rank;
    const bool by_choice = options_.svd_solver == Solver::automatic;
    if (s_.graded || (by_choice && wants_all && is_graded() &&
                      request_.columns->least_share < graded_share * graded_share)) {
      s_ = solve_graded(cross_.matrix, s_.solver);
      return;
    }
    Request request = request_;
    if (plan_.corrected && cross_.noise.any()) {
      // The vectors just past the wanted ones are those that noise mixes in most.
      request.expected = correction_width(request_.expected, order());
      const bool iterates = suits_iteration(order(), request_, options_);
      if (!iterates)
        request.wanted = [count = request.expected](const double*, Index) { return count; };
      if (iterates) request.expected = request_.expected;
      if (mended_.size() == 0)
        request.bound.relative = request.bound.residual = Bound::for_floats().relative;
    }
    s_ = solve_matrix(cross_.matrix, request, options_, start);
  }

  /// Returns true if the spectrum meets the bound now. Otherwise it has taken one step towards it.
  bool check_or_improve() {
    const Index count = s_.count(request_);
    // After a graded solve, a direction that cancelled might still belong among the wanted ones.
    const Index checked = s_.graded && !cross_.noise.any() ? request_.max_rank : count;
    CrossErrors errors(s_, checked, cross_, mended_, request_, of_features());
    for (Index i = count; i < checked; ++i)
      errors.allowed[i] = std::max(errors.allowed[i], (s_.values[count - 1] - s_.values[i]) / 2);
    const double top = s_.values[0];
    const double allowed_residual = (request_.bound.residual - s_.residual) * top;
    const auto value_fails = errors.values.array() > errors.allowed.array();
    const auto residual_fails = errors.residuals.array() > allowed_residual;
    const bool unresolved = (errors.in_double.array() > errors.allowed.array()).any() ||
                            (is_graded() && !plan_.corrected && !is_resolved(s_, request_));
    const bool final = plan_.final && of_features() && !cross_.noise.any();

    if (unresolved && !s_.graded && (final || prefers_graded(count))) {
      s_ = solve_graded(cross_.matrix, s_.solver);
      return false;
    }
    std::vector<Index> at_risk;
    for (Index i = 0; i < checked && !final; ++i) {
      if (value_fails[i] || residual_fails[i]) at_risk.push_back(i);
    }
    if (at_risk.empty() || !residual_fails.any()) {
      const double residual = s_.residual + errors.residuals.maxCoeff() / top;
      if (!at_risk.empty()) begin_stage("refining");
      if (at_risk.empty() || (!prefers_correction(at_risk, errors) && refine(at_risk, errors))) {
        s_.residual = std::max(s_.residual, residual);
        return true;
      }
    }
    if (cross_.noise.any() && prefers_correction(at_risk, errors)) {
      correct(at_risk);
    } else {
      sum_again();
    }
    return false;
  }

  /// A graded solve needs no pass, but helps only if the sums themselves are good enough.
  bool prefers_graded(Index count) const {
    if (!of_features()) return false;
    const bool sums_suffice =
        request_.bound.absolute >= request_.bound.local && !cross_.noise.any();
    return (is_graded() || sums_suffice) && !suits_lanczos(count, graded_eigen_seconds(order()));
  }

  bool suits_lanczos(Index count, double other_seconds) const {
    constexpr double least_steps = 4;
    const Shape shape = data_.shape().in_double();
    const auto pass = [&](Index width) { return pass_seconds(shape, shape.apply_seconds(width)); };
    return !request_.all_values && pass(count) + least_steps * pass(8) < other_seconds / 2;
  }

  double sum_again_seconds() const {
    return cross_route_seconds(data_.shape().in_double(), matrix_eigen_seconds(order(), request_));
  }

  bool prefers_correction(const std::vector<Index>& at_risk, const CrossErrors& errors) const {
    if (!cross_.noise.any() || corrections_ == most_corrections) return false;
    if (plan_.corrected) return (errors.in_double.array() <= errors.allowed.array()).all();
    bool only_values = true;
    for (const Index i : at_risk) {
      // Vectors that the noise has swamped say nothing of where to look.
      if (separation * errors.values[i] > s_.values[i] || errors.in_double[i] > errors.allowed[i])
        return false;
      only_values = only_values && errors.values[i] > errors.allowed[i];
    }
    const Shape shape = data_.shape().in_double();
    const auto width = static_cast<Index>(at_risk.size()) + mended_.cols();
    const double seconds =
        pass_seconds(shape, shape.apply_seconds(width)) + matrix_eigen_seconds(order(), request_);
    return seconds < sum_again_seconds() &&
           !(only_values && tail_seconds(at_risk.front()) < seconds);
  }

  void correct(const std::vector<Index>& at_risk) {
    begin_stage("refining");
    ++corrections_;
    use_exact_data(s_.values[at_risk.back()], false);
    if (plan_.corrected) {
      mended_ = s_.vectors.leftCols(
          std::min(s_.vectors.cols(), correction_width(s_.count(request_), order())));
    } else {
      Matrix vectors(order(), mended_.cols() + static_cast<Index>(at_risk.size()));
      if (mended_.size() > 0) vectors.leftCols(mended_.cols()) = mended_;
      vectors.rightCols(at_risk.size()) = s_.vectors(Eigen::placeholders::all, at_risk);
      mended_ = vectors.leftCols(std::min(order(), vectors.cols()));
      orthonormalize(mended_);
    }
    mend(data_, cross_.matrix, mended_);
    decompose(plan_.corrected ? mended_ : Matrix());
  }

  void use_exact_data(double least_value, bool strict) {
    data_.use_double(strict);
    if (has_float_means_ && !plan_.corrected && least_value < blurred_by_means * request_.total) {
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

  double tail_seconds(Index head) const {
    return refine_tail_seconds(data_.shape(), head) +
           (s_.vectors.cols() == order() ? 0 : full_eigen_seconds(order()));
  }

  /// Finds the values from the first at risk on again, from the data. False if summing again in
  /// double would be quicker.
  bool refine(const std::vector<Index>& at_risk, const CrossErrors& errors) {
    const double blur = errors.values(at_risk).maxCoeff();
    const Index head =
        std::min<Index>(at_risk.front(), (s_.values.array() > separation * blur).count());
    const bool noisy = cross_.noise.any();
    if (noisy && (plan_.corrected || head == 0)) return false;
    const double by_tail = tail_seconds(head);
    const double seconds = noisy ? std::min(by_tail, sum_again_seconds()) : by_tail;
    const double least_value = s_.values[at_risk.back()] - blur;
    if (suits_lanczos(s_.count(request_), seconds)) {
      use_exact_data(least_value, true);
      if (auto refined = refine_leading(data_, s_, head, request_, seconds)) {
        s_ = std::move(*refined);
        return true;
      }
    }
    if (seconds < by_tail) return false;
    use_exact_data(least_value, true);
    if (s_.vectors.cols() < order()) complete_spectrum();
    for (int round = 0; round < most_corrections; ++round) {
      if (refine_tail(data_, s_, head) <=
              request_.slack(s_.values[request_.max_rank - 1], s_.values[0]) ||
          !noisy)
        break;
    }
    return true;
  }

  void complete_spectrum() {
    const Solver solver = s_.solver;
    s_ = is_graded() ? solve_graded(cross_.matrix, solver) : all_eigenpairs(cross_.matrix);
    s_.solver = solver;
  }

  Centered& data_;
  Cross cross_;
  const Plan& plan_;
  Request& request_;
  const Options& options_;
  Spectrum s_;
  Matrix mended_;  // the span on which cross_ is exact
  int corrections_ = 0;
  bool has_float_means_ = false;
};

}  // namespace

Spectrum solve_cross(Centered& data, Cross cross, const Plan& plan, Request& request,
                     const Options& options) {
  return CrossSolver(data, std::move(cross), plan, request, options).solve();
}

}  // namespace eigenpca::detail
