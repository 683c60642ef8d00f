#include "model/rows.hpp"

#include <optional>

#include "base/cost.hpp"
#include "data/gaps.hpp"
#include "data/tiles.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"

namespace eigenpca::detail {
namespace {

/// Fills a row's gaps with their expected values, given its other entries, under probabilistic PCA.
/// The precision matrix is proportional to I - B * B', with B the components, each shrunk a little.
class Imputer {
 public:
  explicit Imputer(const Model& model) {
    const Index k = model.n_components;
    const auto deviations = array_of(model.deviations);
    shrunk_ = Matrix::Map(model.components.data(), model.n_features, k).transpose();
    if (k == 0) return;
    // The floor keeps a row with fewer entries than components from a singular system.
    const double noise = std::max(k == model.n_features ? deviations[k - 1] : model.noise_deviation,
                                  1e-5 * deviations[0]);
    shrunk_.array().colwise() *=
        (deviations > noise).select((1 - (noise / deviations).square()).sqrt(), 0);
  }

  void fill(double* row) const {
    auto z = Vector::Map(row, shrunk_.cols());
    std::vector<Index> gaps;
    for (Index j = 0; j < z.size(); ++j) {
      if (std::isnan(z[j])) gaps.push_back(j);
    }
    if (gaps.empty()) return;
    z(gaps).setZero();
    const Matrix part = shrunk_(Eigen::placeholders::all, gaps);
    Vector scores = product(mat(shrunk_), mat(z));
    // The system can be written over the gaps or over the components; take the smaller.
    const bool by_gaps = part.cols() <= part.rows();
    const Mat<double> tall = by_gaps ? mat(part) : mat(part).t();
    Matrix system = Matrix::Identity(tall.cols, tall.cols);
    multiply(mat(system), tall.t(), tall, Update::subtract);
    if (by_gaps) scores = product(mat(part).t(), mat(scores));
    if (!kernels().cholesky(mat(system))) return;
    system.triangularView<Eigen::Lower>().solveInPlace(scores);
    system.transpose().triangularView<Eigen::Upper>().solveInPlace(scores);
    z(gaps) = by_gaps ? scores : Vector(product(mat(part).t(), mat(scores)));
  }

 private:
  Matrix shrunk_;  // B', k x d
};

}  // namespace

void for_model_rows(const Model& model, const Source& source,
                    FunctionRef<void(Index, Range, Mat<double>, Mat<double>)> use) {
  const Index d = model.n_features;
  const Index k = model.n_components;
  const std::optional<Imputer> imputer =
      model.missing == Missing::iterative ? std::optional(Imputer(model)) : std::nullopt;
  const double values = real(source.rows()) * real(d);
  const int threads = threads_for(read_seconds(values) + flop_seconds(4 * values * real(k)));
  for_parts(source.rows(), threads, [&](Index number, Range part) {
    TileBuffer<double> inputs;
    TileBuffer<double> outputs;
    for_tiles(part, std::max<Index>(cached_rows(d), std::clamp<Index>((1 << 20) / d, 4, 96)),
              [&](Range rows) {
                const Mat<double> z = inputs.shaped(rows.size, d, true);
                const Mat<double> y = outputs.shaped(rows.size, k, true);
                source.read(rows, {0, d}, model.projection->frame64.affine(), z);
                for (Index i = 0; imputer && i < rows.size; ++i) imputer->fill(&z(i, 0));
                kernels().f64.multiply(y, z, components_of<double>(model).t(), Update::set, {});
                if (k == 0 || !starts_finite(y))
                  check_values(source, rows, model.missing != Missing::error);
                use(number, rows, z, y);
              });
  });
}

}  // namespace eigenpca::detail
