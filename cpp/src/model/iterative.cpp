#include "model/iterative.hpp"

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"
#include "model/rows.hpp"

namespace eigenpca::detail {

Fit fit_iteratively(const Source& source, const Options& options) {
  constexpr int most_rounds = 1000;
  std::shared_ptr<Model> model = fit(source, options, source.storage()).model;
  const Index n_missing = model->report.n_missing;
  if (n_missing == 0) return {model, {}};
  if (source.sparse() != nullptr) {
    refuse(
        "missing='iterative' needs a dense copy, so it cannot fill a sparse matrix. Pass a dense "
        "array, or use missing='mean'.");
  }
  const Index n = source.rows();
  const Index d = source.cols();
  require_memory(real(n) * real(d), "the copy that missing='iterative' fills. Use missing='mean'");
  Matrix filled(d, n);  // one sample a column
  source.read({0, n}, {0, d}, TypedFrame<double>(Frame::identity(d)).affine(), mat(filled).t());
  const Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic> gaps = filled.array().isNaN();
  for (Index i = 0; i < n; ++i) {
    filled.col(i) =
        gaps.col(i).select(array_of(model->mean) + array_of(model->fill), filled.col(i));
  }
  const Source copy(DataView{view_of(mat(filled).t()), nullptr, source.names()},
                    source.weights({0, n}));
  Options complete = options;
  complete.missing = Missing::error;
  const double tolerance = options.tol > 0 ? options.tol : source.single() ? 1e-5 : 1e-7;

  bool settled = false;
  for (int round = 0; round < most_rounds && !settled; ++round) {
    const Model& m = *model;
    const double spread = (array_of(m.feature_deviations) / array_of(m.scale)).maxCoeff();
    std::atomic<bool> moved{false};
    for_model_rows(m, source, [&](Index, Range rows, Mat<double> z, Mat<double>) {
      bool any = false;
      for (Index i = 0; i < rows.size; ++i) {
        for (Index j = 0; j < d && source.weight(rows.begin + i) > 0; ++j) {
          if (!gaps(j, rows.begin + i)) continue;
          double& entry = filled(j, rows.begin + i);
          const double value =
              m.mean[j] + (m.mean_low[j] + m.projection->divisor * z(i, j) * m.scale[j]);
          any = any || std::abs(value - entry) >
                           tolerance * spread * m.scale[j] + 4 * epsilon * std::abs(value);
          entry = value;
        }
      }
      if (any) moved = true;
    });
    settled = !moved;
    checkpoint();
    model = fit(copy, complete, source.storage()).model;
    model->missing = Missing::iterative;
  }
  model->report.n_missing = n_missing;
  model->report.converged = settled;
  return {model, {}};
}

}  // namespace eigenpca::detail
