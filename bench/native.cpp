// Times the C++ interface on a row-major float64 file: eigenpca_native FILE ROWS COLUMNS K.
// Prints a feature and its seconds on each line; bench/native.py times the same through Python.
#include <cstdio>
#include <eigenpca/eigenpca.hpp>
#include <fstream>

#include "timing.hpp"

namespace {

using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Work>
void time(const char* name, const Work& work) {
  std::printf("%s %g\n", name, best_seconds(work));
}

void time_analysis(eigenpca::PCA& model, const Rows& x) {
  using eigenpca::Options;
  const auto time_fit = [&](const char* name, const auto& change) {
    Options options = model.options();
    change(options);
    time(name, [&] { eigenpca::PCA(options).fit(x); });
  };
  time_fit("clip", [](Options& o) { o.clip = 1; });
  time_fit("halflife", [](Options& o) { o.halflife = 10000; });
  time_fit("robust", [](Options& o) { o.robust = true; });
  time_fit("parallel", [](Options& o) { o.n_components = eigenpca::Components::parallel; });
  time("q_residual", [&] { model.q_residual(x); });
  time("contributions", [&] { model.contributions(x); });
  time("calibrate", [&] { model.calibrate(x); });
  time("varimax", [&] { model.varimax(); });
  time("truncate", [&] { model.truncate(1); });
  const Rows gappy = (x.array() > x.maxCoeff() / 2).select(NAN, x);
  Options filling = model.options();
  filling.missing = eigenpca::Missing::mean;
  const eigenpca::PCA filler = eigenpca::PCA(filling).fit(gappy);
  time("impute", [&] { filler.impute(gappy); });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  Rows x(std::stol(argv[2]), std::stol(argv[3]));
  std::ifstream(argv[1], std::ios::binary).read(reinterpret_cast<char*>(x.data()), 8 * x.size());
  eigenpca::Options options;
  options.n_components = std::stoi(argv[4]);
  eigenpca::PCA model(options);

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
  model.fit(x);
  if (options.n_components.value < static_cast<double>(x.cols())) time_analysis(model, x);
  if (x.cols() == 3) {
    time("bounding_box", [&] { eigenpca::bounding_box(x); });
    time("principal_axes", [&] { eigenpca::principal_axes(x); });
    time("local_pca", [&] { eigenpca::local_pca(x); });
  }
}
