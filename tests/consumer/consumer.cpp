// Checks a fit and prints its Eigen version. Given a folder, it also trades models with Python:
// it fits x.bin, saves cpp.epca, and writes its own scores and those of python.epca.
#include <eigenpca/eigenpca.hpp>
#include <fstream>
#include <iostream>

int main(int argc, char** argv) {
  Eigen::MatrixXd x = Eigen::VectorXd::LinSpaced(500, 0, 1) * Eigen::RowVectorXd::Ones(40);
  if (std::abs(eigenpca::pca(x, 1).explained_ratio[0] - 1) > 1e-12) return 1;
  std::cout << EIGEN_WORLD_VERSION << "." << EIGEN_MAJOR_VERSION << "\n";
  if (argc < 2) return 0;

  const std::string folder = argv[1];
  const auto bytes = [](auto& m) { return reinterpret_cast<char*>(m.data()); };
  std::ifstream(folder + "/x.bin", std::ios::binary).read(bytes(x), 8 * x.size());
  eigenpca::Options options;
  options.n_components = 5;
  options.standardize = options.whiten = true;
  eigenpca::PCA own(options);
  own.fit(x).save(folder + "/cpp.epca");
  const eigenpca::PCA theirs = eigenpca::PCA::load(folder + "/python.epca");
  theirs.save(folder + "/again.epca");
  Eigen::MatrixXd scores(500, 10);
  scores << own.transform(x), theirs.transform(x);
  std::ofstream(folder + "/scores.bin", std::ios::binary).write(bytes(scores), 8 * scores.size());
}
