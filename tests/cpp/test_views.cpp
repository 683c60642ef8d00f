#include "data.hpp"

using namespace data;

namespace {

template <class View>
void check_reads_as_a_copy(const View& view) {
  eigenpca::with_view(view, [&](const eigenpca::DenseView& seen) {
    CHECK(seen.rows == view.rows() && seen.cols == view.cols());
    for (Index i = 0; i < view.rows(); ++i) {
      for (Index j = 0; j < view.cols(); ++j) {
        const char* at = static_cast<const char*>(seen.data) + i * seen.row_stride;
        CHECK(*reinterpret_cast<const double*>(at + j * seen.col_stride) == view(i, j));
      }
    }
    return 0;
  });
}

}  // namespace

TEST(indexed_views_are_read_rightly) {
  const MatrixXd x = normal(12, 9);
  const auto rows = Eigen::seq(1, 11, 2);
  const auto cols = Eigen::seq(0, 8, 3);
  check_reads_as_a_copy(x(rows, cols));
  check_reads_as_a_copy(x(3, cols));
  check_reads_as_a_copy(x(Eigen::seq(11, 0, -2), Eigen::seq(0, 8)));
  check_reads_as_a_copy(x(rows, cols).transpose());
  check_reads_as_a_copy(x(std::vector<int>{4, 0, 4}, cols));
}

TEST(blocks_are_read_in_place) {
  const MatrixXd x = normal(12, 9);
  const auto first = [](const eigenpca::DenseView& view) { return view.data; };
  CHECK(eigenpca::with_view(x.bottomRows(3).transpose().array(), first) == &x(9, 0));
  CHECK(eigenpca::with_view(x(Eigen::seq(2, 5), Eigen::seq(1, 3)), first) == &x(2, 1));
}
