#include "model/finish.hpp"

#include "base/memory.hpp"
#include "base/sign.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"

namespace eigenpca::detail {
namespace {

template <class Derived>
std::vector<double> to_vector(const Eigen::ArrayBase<Derived>& values) {
  std::vector<double> result(values.size());
  Array::Map(result.data(), values.size()) = values;
  return result;
}

/// The components, of the first `count`, that are only what rounding leaves when columns cancel.
/// That grows with the values' distance from the origin, so such a one may precede a true small
/// one.
std::vector<Index> find_rounding(const Spectrum& s, Index count, const Origin& origin) {
  const double precision =
      origin.storage == Storage::single ? std::numeric_limits<float>::epsilon() : epsilon;
  const double far = origin.storage == Storage::integer ? 0 : 1;
  const Scaling& scaling = origin.scaling;
  const Vector noise =
      precision * precision *
      (64 * scaling.diagonal + far * (scaling.moments.shift * scaling.gain).square());
  const double most = noise.maxCoeff();
  std::vector<Index> found;
  for (Index i = 0; i < count; ++i) {
    const auto shares = s.vectors.col(i).cwiseAbs2();
    if (s.values[i] <= most && s.values[i] <= shares.dot(noise) &&
        s.values[i] < 0.01 * shares.dot(scaling.diagonal.matrix())) {
      found.push_back(i);
    }
  }
  return found;
}

/// Fills the columns from `found` on with null directions. They depend only on the span of those
/// before, so every solver gives the same ones. Features that add nothing come last, one each.
void complete(Eigen::Ref<Matrix> vectors, Index found, const Array& gain) {
  const Index live = (gain != 0).count();
  const Index spanned = std::min(vectors.cols(), live);
  if (found < spanned) {
    Random random;
    vectors.middleCols(found, spanned - found) =
        random_matrix(vectors.rows(), spanned - found, random);
  }
  const auto clear_dead = [&](Index first, Index count) {
    double cleared = 0;
    for (Index j = 0; j < gain.size() && live < gain.size(); ++j) {
      if (gain[j] != 0) continue;
      cleared += vectors.row(j).segment(first, count).squaredNorm();
      vectors.row(j).segment(first, count).setZero();
    }
    return cleared;
  };
  const Index first = clear_dead(0, found) > epsilon ? 0 : found;
  clear_dead(found, spanned - found);
  orthonormalize(vectors.middleCols(first, spanned - first), vectors.leftCols(first));
  clear_dead(first, spanned - first);
  for (Index j = 0, next = spanned; next < vectors.cols(); ++j) {
    if (gain[j] == 0) vectors.col(next++).setUnit(j);
  }
}

std::vector<Index> find_ties(const Vector& values, Index count, Index cols, const Bound& bound) {
  const auto equals_next = [&](Index i) {
    return i >= 0 && i + 1 < std::min(cols, values.size()) &&
           values[i] - values[i + 1] <= 2 * bound.slack(values[i], values[0]);
  };
  std::vector<Index> tied;
  for (Index i = 0; i < count; ++i) {
    if (equals_next(i - 1) || equals_next(i)) tied.push_back(i);
  }
  return tied;
}

void describe_features(Model& model, const Origin& origin) {
  const Moments& m = origin.scaling.moments;
  const double center = origin.options.center ? 1 : 0;
  model.n_features = m.cols();
  model.n_samples = m.weight;
  model.mean = to_vector(center * m.shift / m.unit + 0.0);
  model.mean_low = to_vector(center * m.offset / m.unit);
  model.scale = to_vector(origin.scaling.scale);
  model.fill = model.missing == Missing::zero
                   ? to_vector(-center * m.shift / m.unit)
                   : to_vector(((1 - center) * m.shift + m.offset) / m.unit);
  model.feature_deviations = to_vector((m.squares / m.weight).sqrt() / m.unit);
  model.report.constant_features = origin.scaling.constant;
  model.report.n_missing = origin.n_missing;
}

}  // namespace

std::shared_ptr<Model> finish(Spectrum s, const Request& request, const Origin& origin) {
  const Scaling& scaling = origin.scaling;
  const Selection& selection = origin.selection;
  const Index d = scaling.moments.cols();
  const Index known = std::min(s.values.size(), scaling.max_rank);
  const double floor = known > 0 ? request.bound.floor * request.bound.floor * s.values[0] : 0;
  Index nonzero = 0;
  while (nonzero < known && s.values[nonzero] > floor) ++nonzero;
  // Once the last value or a zero is reached, all the rest are known to be zero.
  const bool all_known = known == scaling.max_rank || nonzero < std::min(known, s.vectors.cols());
  s.values.conservativeResize(nonzero);
  s.values.conservativeResizeLike(Vector::Zero(all_known ? d : known));
  const Index found = std::min(nonzero, s.vectors.cols());
  std::vector<Index> nulls = find_rounding(s, found, origin);
  Index useful = found;
  for (; !nulls.empty() && nulls.back() == useful - 1; --useful) nulls.pop_back();
  const Index k = selection.count(s.values, request.total, useful);
  nulls.erase(std::lower_bound(nulls.begin(), nulls.end(), k), nulls.end());
  for (Index i = useful; i < k; ++i) nulls.push_back(i);
  const bool single = origin.storage == Storage::single;
  if (s.values.size() < k) s.values.conservativeResizeLike(Vector::Zero(k));

  require_components(k, d);
  s.vectors.conservativeResize(d, k);
  complete(s.vectors, std::min(found, k), scaling.gain);
  for (auto axis : s.vectors.colwise()) fix_sign(axis, single ? 2e-5 : 1e-7);

  auto model = std::make_shared<Model>();
  model->n_components = k;
  model->single = single;
  model->missing = origin.options.missing;
  model->ridge = origin.options.ridge;
  model->components.assign(s.vectors.data(), s.vectors.data() + s.vectors.size());
  const auto deviation = [&, ridge = std::sqrt(model->ridge)](double value) {
    const double own = std::sqrt(value) / scaling.unit;
    return ridge > 0 ? std::hypot(own, ridge) : own;
  };
  const auto ratio = [&](double value) { return selection.ratio(value, request.total); };
  const auto kept = s.values.head(k).array();
  model->singular_values = to_vector((kept * (scaling.moments.weight - 1)).sqrt() / scaling.unit);
  model->deviations = to_vector(kept.unaryExpr(deviation));
  model->explained_variance_ratio = to_vector(kept.unaryExpr(ratio));
  if (origin.options.all_ratios) {
    s.values.conservativeResizeLike(Vector::Zero(d));
    model->all_ratios = to_vector(s.values.array().unaryExpr(ratio));
  }
  double rest = all_known && s.exact ? s.values.tail(d - k).sum() : request.total - kept.sum();
  if (rest < 32 * epsilon * request.total && s.solver != Solver::full) rest = 0;
  if (k < d)
    model->noise_deviation =
        deviation(k < selection.limit() ? rest / real(selection.limit() - k) : 0);

  model->report = {s.solver,
                   s.exact,
                   k - static_cast<Index>(nulls.size()),
                   s.residual,
                   find_ties(s.values, k, d, request.bound),
                   {},
                   {}};
  model->null_components = std::move(nulls);
  describe_features(*model, origin);
  model->projection = std::make_shared<Projection>(*model, true);
  return model;
}

}  // namespace eigenpca::detail
