// What a fitted model gives, through the Eigen interface.
#include <limits>
#include <sstream>

#include "data.hpp"

using namespace data;
using eigenpca::Missing;
using eigenpca::PCA;
using eigenpca::RowMeasure;

namespace {

const double gap = std::numeric_limits<double>::quiet_NaN();

MatrixXd low_rank() { return normal(90, 2) * normal(2, 6, 1); }
MatrixXd noisy() { return low_rank() + 0.1 * normal(90, 6, 2); }

/// Hands out `x` in blocks of 40 rows, without saying how many rows there are.
eigenpca::Blocks blocks_of(const MatrixXd& x) {
  eigenpca::Blocks blocks;
  blocks.cols = x.cols();
  blocks.by_rows.read = [&x](const eigenpca::Blocks::Visit& visit) {
    for (Index i = 0; i < x.rows(); i += 40)
      eigenpca::with_data(x.middleRows(i, std::min<Index>(40, x.rows() - i)), visit);
  };
  return blocks;
}

}  // namespace

TEST(truncate_and_affine) {
  const MatrixXd x = noisy();
  const PCA small = PCA().fit(x).truncate(2);
  CHECK(small.get_covariance().isApprox(PCA(keeping(2)).fit(x).get_covariance()));
  CHECK(small.options().n_components.value == 2);
  const auto [weights, offset] = small.affine();
  CHECK(((x * weights).rowwise() + offset).isApprox(small.transform(x)));
}

TEST(q_and_its_contributions) {
  MatrixXd x = noisy();
  const PCA model = PCA(keeping(2)).fit(x);
  CHECK(model.q_residual(x).isApprox(6 * model.reconstruction_error(x)));
  x.row(0) = model.mean();
  x(0, 4) += 3;
  CHECK_NEAR(model.contributions(x)(0, 4), model.q_residual(x)[0], 1e-12);
  CHECK_NEAR(model.contributions(x, RowMeasure::hotelling_t2)(0, 4), model.hotelling_t2(x)[0],
             1e-12);
}

TEST(gaps_in_blocks_are_filled) {
  MatrixXd x = low_rank();
  for (Index i = 0; i < x.rows(); ++i) x(i, i % 6) = gap;
  eigenpca::Options options = keeping(2);
  options.missing = Missing::iterative;
  CHECK(PCA(options).fit(x).impute(x).isApprox(low_rank(), 1e-6));

  const eigenpca::Blocks blocks = blocks_of(x);
  eigenpca::Estimator estimator;
  estimator.fit(view_of(blocks), {}, options);
  MatrixXd filled(x.rows(), x.cols());
  estimator.model(options)->impute(view_of(blocks), eigenpca::output_view(filled), options);
  CHECK(filled.isApprox(low_rank(), 1e-6));
  MatrixXd too_short(50, x.cols());
  CHECK_THROWS(
      std::invalid_argument, "out has 50 rows",
      estimator.model(options)->impute(view_of(blocks), eigenpca::output_view(too_short), options));
}

TEST(models_follow_each_other_in_a_stream) {
  const MatrixXd x = noisy();
  std::stringstream file;
  for (const int k : {1, 3}) PCA(keeping(k)).fit(x).save(file);
  for (const int k : {1, 3})
    CHECK(PCA::load(file).transform(x) == PCA(keeping(k)).fit_transform(x));
  CHECK_THROWS(std::invalid_argument, "truncated", PCA::load(file));
  CHECK_THROWS(std::system_error, "written", PCA().fit(x).save(file));
}
