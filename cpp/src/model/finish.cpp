#include "model/finish.hpp"

#include "base/cost.hpp"
#include "base/memory.hpp"
#include "base/sign.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"
#include "model/rank.hpp"

namespace eigenpca::detail {
namespace {

/// Entries this close in size count as equal when the sign is fixed: about what the bound leaves of
/// a well separated vector.
constexpr double sign_tolerance = 1e-7;
constexpr double float_sign_tolerance = 2e-5;
/// The total less the kept variances is zero if it is under this share of the total.
constexpr double cancellation = 32 * epsilon;
/// The shares past the cut that a model keeps, for a scree plot, beyond as many as it has.
constexpr Index later_ratios = 20;

template <class Derived>
std::vector<double> to_vector(const Eigen::ArrayBase<Derived>& values) {
  std::vector<double> result(values.size());
  Array::Map(result.data(), values.size()) = values;
  return result;
}

/// Those of the live columns. The solver has them already if it saw no others.
std::shared_ptr<const ColumnSizes> sizes_of(const std::vector<Index>& live, const Scaling& scaling,
                                            const Request& request) {
  if (live.empty()) return std::make_shared<ColumnSizes>();
  if (request.columns && request.columns->variances.size() == static_cast<Index>(live.size()))
    return request.columns;
  return std::make_shared<ColumnSizes>(scaling.diagonal(live));
}

/// Leaves the vectors with a row for each live column, and at most `count` of them.
void keep_live_rows(Spectrum& s, const std::vector<Index>& live, Index count) {
  const auto rows = static_cast<Index>(live.size());
  s.vectors.conservativeResize(s.vectors.cols() > 0 ? s.vectors.rows() : rows,
                               std::min(count, s.vectors.cols()));
  if (s.vectors.rows() == rows) return;
  s.vectors = s.vectors(live, Eigen::placeholders::all).eval();
  if ((s.vectors.colwise().squaredNorm().array() < 1 - cancellation).any())
    orthonormalize(s.vectors);
}

/// The k x d components. Null directions depend only on the span of those before, so every solver
/// gives the same ones. Features that add nothing come last, one each, and empty ones never.
std::vector<double> complete(Matrix vectors, Index k, const std::vector<Index>& live,
                             const Origin& origin) {
  const Scaling& scaling = origin.scaling;
  const Index d = scaling.moments.cols();
  const Index found = std::min(vectors.cols(), k);
  const Index spanned = std::min(vectors.rows(), k);
  Random random;
  vectors.conservativeResize(Eigen::NoChange, spanned);
  vectors.rightCols(spanned - found) = random_matrix(vectors.rows(), spanned - found, random);
  orthonormalize(vectors.rightCols(spanned - found), vectors.leftCols(found));
  const double tolerance =
      origin.storage == Storage::single ? float_sign_tolerance : sign_tolerance;
  parallel_for(spanned, threads_for(read_seconds(2 * real(vectors.size()))),
               [&](Index i) { fix_sign(vectors.col(i), tolerance); });
  if (vectors.rows() == d) return {vectors.data(), vectors.data() + vectors.size()};

  std::vector<double> components(k * d);
  auto all = Matrix::Map(components.data(), d, k);
  all.leftCols(spanned)(live, Eigen::placeholders::all) = vectors;
  for (Index j = 0, next = spanned; next < k; ++j) {
    if (scaling.gain[j] == 0 && !std::binary_search(scaling.empty.begin(), scaling.empty.end(), j))
      all(j, next++) = 1;
  }
  return components;
}

void describe_features(Model& model, const Origin& origin) {
  const Options& options = origin.options;
  const Scaling& scaling = origin.unclipped;
  const Moments& m = scaling.moments;
  const double center = options.center ? 1 : 0;
  model.n_features = m.cols();
  model.n_samples = m.weight;
  model.single = origin.storage == Storage::single;
  model.missing = options.missing;
  model.missing_values = options.missing_values;
  model.clip = options.clip;
  model.mean = to_vector(center * m.shift / m.unit + 0.0);
  model.mean_low = to_vector(center * m.offset / m.unit);
  model.scale = to_vector(scaling.scale);
  model.fill = model.missing == Missing::zero
                   ? to_vector(-center * m.shift / m.unit)
                   : to_vector(((1 - center) * m.shift + m.offset) / m.unit);
  model.feature_deviations = to_vector((m.squares / m.weight).sqrt() / m.unit);
  if (!std::isinf(options.clip)) {
    const Moments& clipped = origin.scaling.moments;
    model.clipped_mean =
        to_vector(center * ((clipped.shift - m.shift) + (clipped.offset - m.offset)) / m.unit /
                  scaling.scale);
  }
  std::set_difference(scaling.constant.begin(), scaling.constant.end(), scaling.empty.begin(),
                      scaling.empty.end(), std::back_inserter(model.report.constant_features));
  model.report.empty_features = scaling.empty;
  model.report.n_missing = origin.n_missing;
}

/// `values` are those that are accurate: at least k, and all of them if `all_known`.
void describe_variances(Model& model, const Array& values, bool all_known, double total,
                        const Origin& origin) {
  const Scaling& scaling = origin.scaling;
  const Index k = model.n_components;
  model.ridge = origin.options.ridge;
  const auto deviation = [&, ridge = std::sqrt(model.ridge)](double value) {
    const double own = std::sqrt(value) / scaling.unit;
    return ridge > 0 ? std::hypot(own, ridge) : own;
  };
  const Array ratios =
      values.unaryExpr([&](double value) { return origin.selection.ratio(value, total); });
  model.singular_values =
      to_vector((values.head(k) * (scaling.moments.weight - 1)).sqrt() / scaling.unit);
  model.deviations = to_vector(values.head(k).unaryExpr(deviation));
  model.explained_variance_ratio = to_vector(ratios.head(k));
  const Index later = std::min({values.size(), origin.selection.limit(), 2 * k + later_ratios}) - k;
  model.later_ratios = to_vector(ratios.segment(k, later));
  if (origin.options.all_ratios) {
    model.all_ratios = to_vector(ratios);
    model.all_ratios.resize(scaling.features(), origin.selection.ratio(0, total));
    model.all_ratios.resize(scaling.moments.cols());
  }
  double rest = all_known ? values.tail(values.size() - k).sum() : total - values.head(k).sum();
  if (rest < cancellation * total && !all_known) rest = 0;
  if (k < scaling.features())
    model.noise_deviation = deviation(rest / real(scaling.features() - k));
}

struct Kept {
  Index count;
  Index useful;  ///< The components up to the last that holds more than rounding, kept or not.
  std::vector<Index> nulls;  ///< Those that are kept and hold only rounding.
};

Kept choose_components(const Spectrum& s, const Request& request, const Selection& selection,
                       std::vector<Index> nulls) {
  Index useful = s.vectors.cols();
  for (; !nulls.empty() && nulls.back() == useful - 1; --useful) nulls.pop_back();
  const Index count = selection.count(s.values, request.total, useful);
  nulls.erase(std::lower_bound(nulls.begin(), nulls.end(), count), nulls.end());
  for (Index i = useful; i < count; ++i) nulls.push_back(i);
  return {count, useful, std::move(nulls)};
}

}  // namespace

std::shared_ptr<Model> finish(Spectrum s, const Request& request, const Origin& origin) {
  const Scaling& scaling = origin.scaling;
  const std::vector<Index> live = scaling.live_columns();
  const auto sizes = sizes_of(live, scaling, request);
  const ColumnSizes& columns = *sizes;
  const Index accurate = std::min(s.values.size() - s.rough, scaling.max_rank);
  s.values.conservativeResize(std::min(s.values.size(), scaling.max_rank));
  keep_live_rows(s, live, accurate);
  const Index solved = s.vectors.cols();
  clear_below_floor(s, request.bound, columns);
  // Once the last value or a zero is reached, all the rest are known to be zero.
  const bool all_known = accurate == scaling.max_rank || s.vectors.cols() < solved;
  if (all_known) s.values.conservativeResizeLike(Vector::Zero(scaling.features()));

  auto [k, useful, nulls] = choose_components(
      s, request, origin.selection,
      find_rounding(s, request.bound, columns, (scaling.moments.shift * scaling.gain)(live),
                    origin.storage));
  if (s.values.size() < k) s.values.conservativeResizeLike(Vector::Zero(k));
  require_components(k, scaling.moments.cols());

  auto model = std::make_shared<Model>();
  model->n_components = k;
  model->report.solver = s.solver;
  model->report.exact = s.exact;
  model->report.rank = k - static_cast<Index>(nulls.size());
  model->report.residual = s.residual;
  model->report.tied = find_ties(s, k, request.bound, columns);
  model->null_components = std::move(nulls);
  model->components = complete(std::move(s.vectors), k, live, origin);
  // Values past the wanted ones are not refined, so their sum is no better than the difference.
  const bool knows_rest =
      all_known && s.exact && (s.graded || s.solver == Solver::full || k >= useful);
  describe_variances(*model, s.values.head(all_known ? s.values.size() : std::max(accurate, k)),
                     knows_rest, request.total, origin);
  describe_features(*model, origin);
  model->projection = std::make_shared<Projection>(*model, true);
  return model;
}

}  // namespace eigenpca::detail
