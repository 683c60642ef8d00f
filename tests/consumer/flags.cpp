// Compiled with -ffast-math and EIGEN_DEFAULT_TO_ROW_MAJOR, which must change no result.
#include <eigenpca/eigenpca.hpp>
#include <iostream>
#include <limits>
#include <sstream>

int main() {
  bool passed = true;
  const auto expect = [&](bool holds, const char* what) {
    std::cout << what << (holds ? ": right\n" : ": WRONG\n");
    passed = passed && holds;
  };
  Eigen::MatrixXd x = Eigen::MatrixXd::Random(300, 7) * Eigen::MatrixXd::Random(7, 7);
  const Eigen::MatrixXd centred = x.rowwise() - x.colwise().mean();
  const eigenpca::PCAResult result = eigenpca::pca(x, 3);
  expect(result.projected.isApprox(centred * result.eigenvectors), "components");
  expect(result.eigenvalues.isApprox(result.projected.colwise().squaredNorm().transpose() / 299),
         "variances");

  eigenpca::Options options;
  options.n_components = 3;
  options.missing = eigenpca::Missing::drop;
  eigenpca::PCA model(options);
  const double expected = model.fit(x.topRows(299)).score(x.topRows(299));
  x(299, 2) = std::numeric_limits<double>::quiet_NaN();
  expect(model.fit(x).n_samples() == 299, "gaps");
  std::ostringstream scores;  // as text, since NaN would pass any comparison here
  scores << expected << ' ' << model.score(x);
  expect(scores.str().find("nan") == std::string::npos, "score");
  return passed ? 0 : 1;
}
