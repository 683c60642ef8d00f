// Times the C++ interface on a row-major float64 file: eigenpca_native FILE ROWS COLUMNS K.
// Prints a feature and its seconds on each line; bench/native.py times the same through Python.
#include <cstdio>
#include <eigenpca/eigenpca.hpp>
#include <fstream>

#include "timing.hpp"

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Rows x(std::stol(argv[2]), std::stol(argv[3]));
  std::ifstream(argv[1], std::ios::binary).read(reinterpret_cast<char*>(x.data()), 8 * x.size());
  eigenpca::Options options;
  options.n_components = std::stoi(argv[4]);
  eigenpca::PCA model(options);
  const auto time = [](const char* name, const auto& work) {
    std::printf("%s %g\n", name, best_seconds(work));
  };

  time("fit", [&] { model.fit(x); });
  Rows scores = model.transform(x);
  time("transform", [&] { model.transform(x); });
  time("transform_out", [&] { model.transform(x, scores); });
  time("one_row", [&] { model.transform(x.topRows(1), scores.topRows(1)); });
  time("inverse_transform", [&] { model.inverse_transform(scores); });
  time("score_samples", [&] { model.score_samples(x); });
  time("partial_fit", [&] { eigenpca::PCA(options).partial_fit(x).model(); });
  const Eigen::SparseMatrix<double, Eigen::RowMajor> sparse =
      (x.array() > x.maxCoeff() / 2).select(x, 0).sparseView();
  time("sparse_fit", [&] { model.fit(sparse); });
  if (x.cols() == 3) {
    time("principal_axes", [&] { eigenpca::principal_axes(x); });
    time("local_pca", [&] { eigenpca::local_pca(x); });
  }
}
