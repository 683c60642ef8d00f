// ROBPCA: Hubert, Rousseeuw and Vanden Branden, Technometrics 47 (2005), with the reweighting of
// Engelen, Hubert and Vanden Branden, Austrian Journal of Statistics 34 (2005).
//
// The search works on rows that are drawn by weight. Each subset of them is fitted through weights
// on the caller's data, so `standardize` takes its scales from rows that are believed clean.
#include "model/robpca.hpp"

#include "model/outlyingness.hpp"
#include "model/projection.hpp"
#include "model/selection.hpp"
#include "model/variants.hpp"
#include "stats/mcd.hpp"
#include "stats/quantiles.hpp"
#include "stats/select.hpp"
#include "stats/shorth.hpp"

namespace eigenpca::detail {
namespace {

/// The share that is trusted to be clean: three quarters, less what a draw may be off by.
constexpr double trusted = 0.7;
/// The share of normal rows that pass each of the two cut-offs. At the paper's 97.5%, small samples
/// lose over a tenth of their clean rows.
constexpr double coverage = 0.99;
/// The search lets more back in by Q, or its fits would narrow on the rows that they already hold.
constexpr double search_coverage = 0.999;
/// The paper's rule for the number of components.
constexpr double explained = 0.8;
constexpr Index most_components = 10;
/// MCD sees this many more, since outliers that were fitted take a component, or a part of several.
constexpr Index spare_components = 3;
constexpr double least_draws = 2500;  // puts a share of outliers within 1% of the truth
constexpr double draws_per_component = 20;
constexpr int mcd_rounds = 2;  // the second sees the components that outliers hid from the first
constexpr int most_rounds = 6;
constexpr double settled_share = 0.01;  // of the draws may still change sides

using Flags = Values<bool>;
constexpr double infinity = std::numeric_limits<double>::infinity();

Index trusted_of(Index count) { return static_cast<Index>(std::ceil(trusted * real(count))); }

/// The values up to 1, or more if it takes more to reach the trusted share.
Flags accept(const Array& excess) {
  const double last =
      Selector().at_rank(excess.data(), excess.size(), trusted_of(excess.size()) - 1).value;
  return excess <= std::max(last, 1.0);
}

/// That quantile of the clean rows' squared distances, whose cube roots are nearly normal (Wilson
/// and Hilferty).
double cutoff(const Array& squares, double share = coverage) {
  const Index support = trusted_of(squares.size());
  const auto [centre, scale] =
      robust_normal(squares.min(std::numeric_limits<double>::max()).pow(1.0 / 3), support);
  // Student's t, since the robust scale is about as precise as the plain one of half the rows.
  const double deviations = std::sqrt(hotelling_quantile(1, 2 + real(support) / 2, 2 * share - 1));
  constexpr double rounding = 1e-9;  // keeps equal distances on one side
  return std::max(std::pow((centre + deviations * scale) * (1 + rounding), 3),
                  std::numeric_limits<double>::min());
}

/// Options for a fit that only measures the columns. Lanczos forms no cross product on the way.
Options measuring_only(Options options) {
  options.n_components = 0;
  options.svd_solver = Solver::lanczos;
  if (options.missing == Missing::iterative) options.missing = Missing::mean;
  return options;
}

/// The distances of every row from a fit of some of them.
struct Distances {
  Array t2;
  Array q;
};

/// Rows that were fitted lie closer than others, and in wide data by far more than the distances
/// spread. As with a regression's residuals, the leverage puts both kinds on one footing.
Distances studentize(const Array& t2, const Array& q, const Flags& fitted, double rows) {
  const Array leverage = 1 / rows + t2 / (rows - 1);
  const Array room = fitted.select((1 - leverage).max(epsilon), 1);
  const auto or_far = [](const Array& values) -> Array {
    return values.isNaN().select(infinity, values);
  };
  return {or_far(t2 / room), or_far(q / fitted.select(room, 1 + leverage))};
}

class Search {
 public:
  Search(const DataView& x, Index rows, Rows draws, const Options& options)
      : x_(x), rows_(rows), draws_(std::move(draws)), options_(options) {}

  /// Fits the draws that are flagged, and measures every row.
  void fit_to(const Flags& chosen, Components wanted) {
    counts_ = Array::Zero(rows_);
    for (Index i = 0; i < chosen.size(); ++i) counts_[draws_[i]] += chosen[i] ? 1 : 0;
    fit_components(wanted);
    all_ = {measure_all(model_, RowMeasure::hotelling_t2, x_, rows_, options_),
            measure_all(model_, RowMeasure::q_residual, x_, rows_, options_)};
    drawn_ = studentize(all_.t2(draws_), all_.q(draws_), chosen, model_.n_samples);
  }

  /// The draws that MCD accepts on their scores, of those that lie near the span and have a `doubt`
  /// of at most 1. A tight clump can lower MCD's determinant, so what is known to be far stays out.
  Flags within_mcd(const Array& doubt) const {
    const Array off = doubt.max(drawn_.q / limits(coverage).q);
    if (wider_.n_components == 0) return accept(off);
    constexpr double far = 1e100;  // as good as infinite, and its square is finite
    Matrix scores = scores_of(wider_, x_, draws_, options_);
    scores.array().rowwise() /= array_of(wider_.deviations).transpose();
    scores = scores.array().isNaN().select(far, scores.cwiseMin(far).cwiseMax(-far));
    const Array clumped = clump_outlyingness(scores, trusted_of(off.size())).square();
    Flags pool = accept(off.max(clumped / cutoff(clumped)));
    const Rows places = rows_within(1 - pool.cast<double>(), 0);
    const auto leading =
        Eigen::seqN(0, std::min(scores.cols(), most_components + spare_components));
    const McdFit mcd = fit_mcd(scores(places, leading), trusted_of(pool.size()));
    pool.setConstant(false);
    for (const Index i : mcd.inliers) pool[places[i]] = true;
    return pool;
  }

  Flags within_limits() const { return accept(excess(drawn_, search_coverage)); }

  /// Every row of the data, judged as the draws were.
  Flags inliers() const {
    const Array rows = excess(studentize(all_.t2, all_.q, counts_ > 0, model_.n_samples), coverage);
    const Array drawn = rows(draws_);
    return rows <= accept(drawn).select(drawn, 1).max(1).maxCoeff();
  }

 private:
  /// Q's is that quantile.
  Limits limits(double share) const {
    const double k = real(model_.n_components);
    if (k == 0) return {std::numeric_limits<double>::max(), cutoff(drawn_.q, share)};
    // Data that lies in the span leaves only rounding, which says nothing about a row. These shares
    // of the first deviation are above what the accuracy bound lets a fit leave.
    const double rounding = model_.deviations[0] * (model_.single ? 1e-5 : 1e-7);
    return {hotelling_quantile(k, model_.n_samples, coverage),
            std::max(cutoff(drawn_.q, share), rounding * rounding)};
  }

  /// Each row's larger distance, over its limit.
  Array excess(const Distances& distances, double share) const {
    const auto [t2, q] = limits(share);
    return (distances.t2 / t2).max(distances.q / q);
  }

  /// Q is a square, so data near either end of the floating-point range is given other divisors.
  std::shared_ptr<Model> fit_in_moderate_units() const {
    constexpr double moderate = 1e100;
    auto model = refit(x_, counts_, options_);
    const double top = model->n_components > 0 ? model->deviations[0] : 0;
    if (top == 0 || (top > 1 / moderate && top < moderate)) return model;
    Options rescaled = options_;
    rescaled.standardize = array_of(model->scale) / unit_for(top);
    rescaled.clip *= unit_for(top);
    return refit(x_, counts_, rescaled);
  }

  /// The rows that are fitted may leave a column with nothing observed.
  Index observed_features() const {
    if (options_.missing == Missing::error) return x_.cols();
    const auto model = refit(x_, counts_, measuring_only(options_));
    return x_.cols() - static_cast<Index>(model->report.empty_features.size());
  }

  void fit_components(Components wanted) {
    const bool counted = wanted.rule == Components::count;
    // With more components than this, the rows that are fitted would all look alike.
    const Index most = std::min(observed_features(), static_cast<Index>(counts_.sum()) / 2);
    const Index asked =
        std::min(most, counted ? static_cast<Index>(wanted.value) : most_components);
    options_.n_components = std::min(most, asked + spare_components);
    const auto full = fit_in_moderate_units();
    // A direction in which these rows do not vary belongs to the residual.
    const Index rank =
        full->null_components.empty() ? full->n_components : full->null_components[0];
    Index k = 0;
    for (double share = 0; k < std::min(rank, asked) && (counted || share < explained); ++k)
      share += full->explained_variance_ratio[k];
    model_ = full->truncate(k);
    wider_ = full->truncate(std::min(rank, k + spare_components));
  }

  const DataView& x_;
  Index rows_;
  Rows draws_;
  Options options_;
  Array counts_;  // how often each row was fitted
  Model model_;
  Model wider_;  // with the spare components
  Distances all_;
  Distances drawn_;
};

}  // namespace

std::vector<std::uint8_t> find_inliers(const DataView& x, WeightView weights,
                                       const Options& options) {
  Options own = plain_options(options, 0);
  own.ridge = 0;
  own.svd_solver = Solver::automatic;
  Options first = measuring_only(own);
  first.halflife = options.halflife;
  const auto ordinary = fit(x, weights, first).model;
  const Array used = effective_weights(*ordinary, x, weights, first);
  check_size(options, ordinary->n_samples, (used > 0).count(), x.cols());

  const Components wanted = options.n_components;
  const double enough = std::max(least_draws, draws_per_component * wanted.value);
  const auto count = static_cast<Index>(std::min(std::round(effective_rows(used)), enough));
  const Rows draws = draw_rows(used, count);
  const Array outlying = outlyingness(*ordinary, x, draws, first).square();
  const Array doubt = outlying / cutoff(outlying);

  Search search(x, used.size(), draws, own);
  Flags chosen =
      outlying <= Selector().at_rank(outlying.data(), count, trusted_of(count) - 1).value;
  for (int round = 0; round < most_rounds; ++round) {
    search.fit_to(chosen, wanted);
    const Flags next = round < mcd_rounds ? search.within_mcd(doubt) : search.within_limits();
    if (round >= mcd_rounds && real((next != chosen).count()) <= settled_share * real(count)) break;
    chosen = next;
  }
  const Flags inliers = search.inliers() && used > 0;
  return {inliers.begin(), inliers.end()};
}

}  // namespace eigenpca::detail
