#include "data.hpp"

using namespace data;
using eigenpca::PCA;

namespace {

MatrixXd three_factors(Index rows) {
  return 2 * normal(rows, 3, 1) * normal(3, 12, 2) + normal(rows, 12, 3);
}

}  // namespace

TEST(robust_parallel_analysis) {
  MatrixXd x = three_factors(200);
  x.topRows(40).col(5).array() += 50;
  eigenpca::Options options = keeping(eigenpca::Components::parallel);
  options.robust = true;
  options.standardize = true;
  const auto model = PCA(options).fit(x).model();
  CHECK(model->n_components == 3);
  CHECK(std::count(model->inliers.begin(), model->inliers.begin() + 40, 1) == 0);
  CHECK(model->n_samples >= 0.9 * 160);
}

TEST(control_limits) {
  const MatrixXd x = three_factors(103);
  PCA pca(keeping(3));
  // The 99th percentile of F(3, 100), from the tables.
  CHECK_NEAR(pca.fit(x).calibrate(x).model()->limits->t2, 3 * (103 - 1.0 / 103) / 100 * 3.984,
             2e-3);
  CHECK(pca.model()->limits->q > 9 * pca.noise_variance());
  CHECK_REFUSES("(0, 1)", pca.calibrate(x, 1.5));
}

TEST(varimax_and_feature_table) {
  const MatrixXd x = three_factors(60);
  const PCA pca = PCA(keeping(3)).fit(x);
  const eigenpca::Varimax rotated = pca.varimax();
  CHECK(rotated.loadings.isApprox(rotated.rotation.transpose() * pca.loadings()));
  CHECK(rotated.variance.isApprox(rotated.loadings.rowwise().squaredNorm()));
  const MatrixXd scores = rotated.transform(x);
  CHECK((scores.transpose() * scores / 59).isIdentity(1e-12));
  CHECK(rotated.loadings.isApprox(scores.transpose() * x / 59));
  CHECK(pca.feature_table().isApprox(pca.loadings().transpose()));
  CHECK_NEAR(pca.feature_table(eigenpca::FeatureTable::contribution).sum(), 300, 1e-10);
}
