#include <filesystem>

#include "data.hpp"

using namespace data;
using eigenpca::Missing;
using eigenpca::PCA;
using eigenpca::Solver;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

TEST(worked_example) {
  MatrixXd x(6, 3);
  x << 2.5, 2.4, 1.2, 0.5, 0.7, 1.8, 2.2, 2.9, 1.1, 1.9, 2.2, 1.5, 3.1, 3.0, 1.4, 2.3, 2.7, 1.3;
  const eigenpca::PCAResult r = eigenpca::pca(x, 2);
  CHECK_NEAR(r.eigenvalues[0], 1.4722887, 5e-8);
  CHECK_NEAR(r.eigenvalues[1], 0.05569074, 5e-9);
  CHECK_NEAR(r.explained_ratio[2], 0.01302057 / 1.541, 1e-8);
  CHECK(r.eigenvectors.col(0).isApprox(Eigen::Vector3d(0.70687513, 0.68759724, -0.16594453), 1e-8));
  CHECK(r.projected.isApprox((x.rowwise() - r.mean.transpose()) * r.eigenvectors));
}

TEST(every_solver_shape_layout_and_precision) {
  for (const auto& [n, d] : {std::pair{530, 3}, {77, 7}, {300, 101}, {37, 150}}) {
    const Index rank = std::min(n - 1, d);
    for (const VectorXd& values : {power_law(rank), geometric(rank), power_law(2)}) {
      const MatrixXd x = with_spectrum(n, d, values);
      for (const Solver solver : {Solver::automatic, Solver::covariance_eigh, Solver::gram,
                                  Solver::full, Solver::lanczos, Solver::jacobi}) {
        if (solver == Solver::gram && n > 300) continue;
        check_bound(PCA(keeping({}, solver)).fit(x), x, values);
        check_bound(PCA(keeping(3, solver)).fit(RowMajor(x)), x, values);
        check_bound(PCA(keeping(3, solver)).fit(x.cast<float>()), x, values, 1e-4, 1e-6, 1e-5);
      }
    }
  }
}

TEST(small_float_products) {
  for (const Index d : {1, 2, 5, 9, 17, 33}) {
    const MatrixXd x = normal(40, d);
    const Eigen::MatrixXf floats = x.cast<float>();
    for (const Index k : {Index{1}, (d + 1) / 2}) {
      PCA single(keeping(k)), full(keeping(k));
      single.fit(floats);
      const MatrixXd expected = full.fit_transform(x);
      for (const Index rows : {1, 2, 40}) {
        const Eigen::MatrixXf scores = single.transform(floats.topRows(rows));
        CHECK((scores.cast<double>() - expected.topRows(rows)).isZero(1e-3));
        const MatrixXd back = single.inverse_transform(scores).cast<double>();
        CHECK((back - full.inverse_transform(expected.topRows(rows))).isZero(1e-3));
      }
    }
  }
}

TEST(lanczos_on_the_data) {
  for (const VectorXd& values : {VectorXd(power_law(40).array().cube()), power_law(1)}) {
    const MatrixXd x = with_spectrum(1100, 1050, values);
    PCA model(keeping(2, Solver::lanczos));
    check_bound(model.fit(x), x, values);
    check_bound(model.fit(RowMajor(x).cast<float>()), x, values, 1e-4, 1e-6, 1e-5);
    CHECK(model.report().solver == Solver::lanczos);
  }
}

template <class Scalar>
void check_type(const MatrixXd& x) {
  const auto typed = x.cast<Scalar>().eval();
  const MatrixXd expected = PCA(keeping(2)).fit_transform(x);
  const double tolerance = std::is_integral_v<Scalar> ? 1e-11 : 1e-4;
  CHECK(PCA(keeping(2)).fit_transform(typed).template cast<double>().isApprox(expected, tolerance));
  const Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_rows = typed;
  CHECK(
      PCA(keeping(2)).fit_transform(by_rows).template cast<double>().isApprox(expected, tolerance));
}

TEST(every_type_and_view) {
  const MatrixXd x = (300 * with_spectrum(270, 45, power_law(45)).array() + 60).round();
  check_type<Eigen::half>(x);
  check_type<std::uint8_t>(x);
  check_type<std::int16_t>(x);
  check_type<std::int64_t>(x);
  const Eigen::Map<const MatrixXd, 0, Eigen::Stride<540, 2>> strided(x.data(), 135, 22);
  CHECK(PCA(keeping(2))
            .fit_transform(strided)
            .isApprox(PCA(keeping(2)).fit_transform(MatrixXd(strided))));
  CHECK(eigenpca::pca(x.block(3, 2, 50, 9), 1)
            .eigenvalues.isApprox(eigenpca::pca(MatrixXd(x.block(3, 2, 50, 9)), 1).eigenvalues));
}

TEST(sparse_matrices) {
  MatrixXd x =
      (normal(400, 70).array() > 1.5).select(normal(400, 70, 1), 0) * power_law(70).asDiagonal();
  x.col(3).array() += 1e9;
  const MatrixXd expected = PCA(keeping(4)).fit_transform(x);
  const Eigen::SparseMatrix<double> by_columns = x.sparseView();
  Eigen::SparseMatrix<double, Eigen::RowMajor, std::int64_t> loose = x.sparseView();
  loose.reserve(Eigen::VectorXi::Constant(400, 2));
  for (const Solver solver :
       {Solver::automatic, Solver::lanczos, Solver::gram, Solver::randomized}) {
    CHECK(PCA(keeping(4, solver)).fit_transform(by_columns).isApprox(expected, 1e-6));
  }
  CHECK(PCA(keeping(4)).fit_transform(loose).isApprox(expected, 1e-9));
  CHECK(PCA(keeping(4))
            .fit_transform(by_columns.cast<float>().rightCols(60))
            .cast<double>()
            .isApprox(PCA(keeping(4)).fit_transform(x.rightCols(60)), 1e-4));
}

TEST(gaps_weights_and_streams) {
  MatrixXd x = with_spectrum(420, 19, power_law(19)).array() + 5;
  for (Index i = 0; i < 420; i += 7) x(i, i % 19) = NAN;
  const VectorXd weights = normal(420, 1).cwiseAbs().array().round();
  for (const Missing missing : {Missing::drop, Missing::mean, Missing::zero}) {
    eigenpca::Options options = keeping(3);
    options.missing = missing;
    options.standardize = true;
    PCA whole(options);
    PCA first(options);
    PCA second(options);
    whole.fit(x, weights);
    first.partial_fit(x.topRows(1), weights.head(1))
        .partial_fit(x.middleRows(1, 119), weights.segment(1, 119));
    first.merge(second.partial_fit(x.bottomRows(300), weights.tail(300)));
    CHECK(first.components().isApprox(whole.components(), 1e-9));
    CHECK_NEAR(first.score(x), whole.score(x), 1e-9);
  }
}

TEST(iterative_filling) {
  const MatrixXd truth = with_spectrum(60, 9, power_law(2));
  MatrixXd x = truth;
  for (Index i = 0; i < 60; i += 3) x(i, i % 7) = NAN;
  eigenpca::Options options = keeping(2);
  options.missing = Missing::iterative;
  PCA model(options);
  CHECK(model.inverse_transform(model.fit_transform(x)).isApprox(truth, 1e-6));
  CHECK(model.report().n_missing == 20);
}

TEST(wide_stream) {
  const MatrixXd x = with_spectrum(24, 8200, power_law(5));
  PCA model(keeping(2));
  model.partial_fit(x.topRows(9)).report();
  check_bound(model.partial_fit(x.bottomRows(15)), x, power_law(5));
  CHECK(!model.report().exact);
}

TEST(rules_and_diagnostics) {
  const MatrixXd x = normal(200, 3) * normal(3, 8, 1) + 0.01 * normal(200, 8, 2);
  CHECK(PCA(keeping(eigenpca::Components::mle)).fit(x).n_components() == 3);
  PCA model(keeping(0.999));
  CHECK(model.fit(x).n_components() == 3);
  CHECK((model.get_covariance() * model.get_precision()).isIdentity(1e-9));
  CHECK_NEAR(model.hotelling_t2(x).sum(), 3 * 199, 1e-8);
  CHECK_NEAR(model.reconstruction_error(x).sum() * 8 / 199, 5 * model.noise_variance(), 1e-12);
}

TEST(save_and_load) {
  const MatrixXd x = normal(40, 3).array() + 1e6;
  const std::string path = std::filesystem::temp_directory_path().u8string() + "/eigenpca-" +
                           std::to_string(std::random_device()());
  eigenpca::Options options = keeping(2);
  options.whiten = true;
  PCA model(options);
  model.partial_fit(x.topRows(30), {}, {"a", "b", "c"}).save(path);
  PCA again = PCA::load(path);
  CHECK(again.transform(x) == model.transform(x));
  CHECK(again.feature_names() == model.feature_names());
  CHECK(again.partial_fit(x.bottomRows(10))
            .transform(x)
            .isApprox(PCA(options).fit_transform(x), 1e-9));
  std::filesystem::resize_file(path, 100);
  CHECK_REFUSES("truncated", PCA::load(path));
  std::filesystem::remove(path);
  CHECK_THROWS(std::system_error, path, PCA::load(path));
}

TEST(refusals_leave_the_model_alone) {
  const MatrixXd x = normal(20, 4);
  MatrixXd bad = x;
  bad(7, 2) = INFINITY;
  PCA model(keeping(3));
  CHECK_THROWS(eigenpca::NotFitted, "not fitted", model.transform(x));
  const MatrixXd before = model.fit_transform(x);
  CHECK_REFUSES("row 7, column 2", model.fit(bad));
  CHECK_REFUSES("row 7, column 2", model.partial_fit(bad));
  CHECK_REFUSES("empty", model.fit(MatrixXd(0, 4)));
  CHECK_REFUSES("n_components=3", model.fit(x.leftCols(2)));
  eigenpca::Options rule = keeping(eigenpca::Components::kaiser);
  rule.n_components.value = -1e24;
  CHECK_REFUSES("n_components", PCA(rule).fit(x));
  CHECK_REFUSES("expecting 4", model.transform(x.leftCols(2)));
  CHECK_REFUSES("(20, 3)", model.transform(x, bad));
  CHECK_REFUSES("5 entries", model.fit(x, VectorXd::Ones(5)));
  CHECK(model.transform(x) == before);
}
