// Fits of data that a callback hands out.
#include "data.hpp"

using namespace data;
using eigenpca::Blocks;
using eigenpca::Estimator;
using eigenpca::Options;

namespace {

/// Offers `x` in blocks of 7 rows or columns, and counts the passes.
Blocks blocks_of(const MatrixXd& x, bool by_rows, int& passes) {
  Blocks blocks;
  blocks.rows = by_rows ? Blocks::unknown : x.rows();
  blocks.cols = x.cols();
  (by_rows ? blocks.by_rows : blocks.by_columns).read = [&x, by_rows,
                                                         &passes](const Blocks::Visit& visit) {
    ++passes;
    const Index lines = by_rows ? x.rows() : x.cols();
    for (Index first = 0; first < lines; first += 7) {
      const Index count = std::min<Index>(7, lines - first);
      eigenpca::with_data(
          by_rows ? x.block(first, 0, count, x.cols()) : x.block(0, first, x.rows(), count), visit);
    }
  };
  return blocks;
}

void check_values(const Estimator& fitted, const VectorXd& values) {
  const std::vector<double> found = fitted.model({})->singular_values;
  for (std::size_t i = 0; i < found.size(); ++i)
    CHECK_NEAR(found[i], values[i], 1e-8 * values[i] + 1e-13 * values[0]);
}

}  // namespace

TEST(tall_blocks_are_read_once_and_wide_ones_twice) {
  for (const bool tall : {true, false}) {
    const MatrixXd x = with_spectrum(tall ? 300 : 20, tall ? 20 : 300, power_law(19));
    int passes = 0;
    Estimator fitted;
    fitted.fit(view_of(blocks_of(x, tall, passes)), {}, keeping(5));
    check_values(fitted, power_law(19));
    CHECK(passes == (tall ? 1 : 2));
  }
}

TEST(either_cut_serves_any_shape_and_can_refine) {
  for (const bool tall : {true, false}) {
    const MatrixXd x = with_spectrum(tall ? 90 : 20, tall ? 20 : 90, geometric(19));
    for (const bool by_rows : {true, false}) {
      int passes = 0;
      Estimator fitted;
      fitted.fit(view_of(blocks_of(x, by_rows, passes)), {}, keeping(15));
      check_values(fitted, geometric(19));
    }
  }
}

TEST(blocks_that_change_leave_the_model_as_it_was) {
  MatrixXd x = with_spectrum(90, 20, geometric(19));
  int passes = 0;
  Blocks blocks = blocks_of(x, true, passes);
  Estimator fitted;
  fitted.fit(view_of(blocks), {}, keeping(3));
  blocks.by_rows.read = [&, read = blocks.by_rows.read](const Blocks::Visit& visit) {
    read(visit);
    x.conservativeResize(x.rows() - 1, x.cols());
  };
  check::throws<std::invalid_argument>(
      __FILE__, __LINE__, [&] { fitted.fit(view_of(blocks), {}, keeping(15)); },
      "X had 90 rows, and now has 89");
  CHECK(fitted.model({})->n_components == 3);
}
