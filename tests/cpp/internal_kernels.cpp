// The tile kernels against plain Eigen, at every size around the width of a register.
#include "data.hpp"
#include "kernels/dispatch.hpp"

using namespace data;
using eigenpca::detail::Mat;
using eigenpca::detail::tile_kernels;
using eigenpca::detail::Update;

namespace {

/// Small integers, so that every result is exact, between NaNs that show a stray read or write.
template <class T>
class Operand {
 public:
  Operand(Index rows, Index cols, bool row_major)
      : store_(((row_major ? cols : rows) + 3) * (row_major ? rows : cols) + 64, NAN),
        m{store_.data() + 1, rows, cols, (row_major ? cols : rows) + 3, row_major} {
    static std::minstd_rand engine;
    for (Index e = 0; e < rows * cols; ++e) m(e % rows, e / rows) = T(engine() % 9) - 4;
  }
  MatrixXd values() const {
    const auto gaps = std::count_if(store_.begin(), store_.end(), [](T x) { return x != x; });
    CHECK(static_cast<Index>(store_.size()) - gaps == m.rows * m.cols);
    return MatrixXd::NullaryExpr(m.rows, m.cols,
                                 [&](Index i, Index j) -> double { return m(i, j); });
  }

 private:
  std::vector<T> store_;

 public:
  const Mat<T> m;
};

constexpr Index sizes[] = {1, 2, 3, 5, 8, 9, 15, 16, 17, 25, 32, 33, 47, 48, 49, 64, 70, 97};

template <class T>
void check_products() {
  int turn = 0;
  for (const Index rows : sizes) {
    for (const Index cols : sizes) {
      for (int layout = 0; layout < 8; layout += 1 + ++turn % 3) {
        const Index depth = 1 + turn % 7;
        const Operand<T> a(rows, depth, layout & 1), b(depth, cols, layout & 2),
            c(rows, cols, layout & 4);
        const auto update = static_cast<Update>(turn / 3 % 3);
        const MatrixXd expected = (update == Update::set ? 0 : 1) * c.values() +
                                  (update == Update::subtract ? -1 : 1) * a.values() * b.values();
        tile_kernels<T>().multiply(c.m, a.m, b.m, update, {});
        CHECK(c.values() == expected);
      }
    }
    for (const bool row_major : {false, true}) {
      const Operand<T> a(37, rows, row_major), c(rows, rows, false);
      const MatrixXd expected = c.values() + a.values().transpose() * a.values();
      tile_kernels<T>().cross(c.m, a.m, {});
      CHECK(MatrixXd((c.values() - expected).template triangularView<Eigen::Lower>()).isZero(0));
    }
  }
}

template <class S, class T, class Kernel>
void check_summaries(Kernel load_and_summarize) {
  for (const Index cols : sizes) {
    for (int layout = 0; layout < 3; ++layout) {
      const Operand<S> raw(cols % 2 == 0 ? 70 : 3, cols, layout > 0);
      const Operand<T> tile(raw.m.rows, cols, layout > 1), f(4, cols, true);
      const Eigen::ArrayXXd x = raw.values(), g = f.values();
      const Eigen::ArrayXXd z =
          ((x.rowwise() * g.row(0)).rowwise() - g.row(1)).rowwise() * g.row(2) +
          g.row(3).replicate(x.rows(), 1);
      Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(cols, 3);
      const eigenpca::detail::Totals totals{&sums(0, 0), &sums(0, 1), &sums(0, 2), nullptr,
                                            nullptr};
      load_and_summarize(raw.m, {&f.m(0, 0), &f.m(1, 0), &f.m(2, 0), &f.m(3, 0), nullptr}, tile.m,
                         totals);
      CHECK(tile.values() == z.matrix());
      tile_kernels<T>().summarize(tile.m, nullptr, totals);
      CHECK((sums.col(0).transpose() == 2 * z.colwise().sum()).all());
      CHECK((sums.col(1).transpose() == 2 * z.square().colwise().sum()).all());
      CHECK((sums.col(2).transpose() == z.abs().colwise().maxCoeff()).all());
    }
  }
}

/// Whole numbers are not rounded, so both kinds of sum are exact.
void check_integer_product(const eigenpca::detail::IntegerKernels& kernel, bool by_rows) {
  using eigenpca::detail::IntegerTile;
  constexpr Index run = 64;
  for (const Index cols : sizes) {
    const Index rows = cols == 97 ? IntegerTile::depth : 3 * cols - 2;
    const Index padded = (cols + IntegerTile::group - 1) / IntegerTile::group * IntegerTile::group;
    Eigen::MatrixXf lines = Eigen::MatrixXf::Zero(padded, rows);
    lines.topRows(cols) = (100 * Eigen::ArrayXXf::Random(cols, rows)).round();
    std::vector<std::int32_t> words(padded * IntegerTile::depth / 2);
    std::vector<float> steps(padded * IntegerTile::depth / run, 0.5F);
    const IntegerTile tile{words.data(), steps.data(), rows, cols, padded, run, nullptr, 0};
    Eigen::MatrixXf columns = Eigen::MatrixXf::Constant(rows + 3, padded, NAN);
    columns.topRows(rows) = lines.transpose();
    const Mat<float> x = by_rows ? Mat<float>{lines.data(), rows, padded, padded, true}
                                 : Mat<float>{columns.data(), rows, padded, rows + 3, false};
    kernel.quantize(x, tile, 0, 0, true, 1);
    Eigen::MatrixXi whole = Eigen::MatrixXi::Zero(padded, padded);
    Eigen::MatrixXf scaled = Eigen::MatrixXf::Zero(padded, padded);
    kernel.exact_cross({whole.data(), padded, padded, padded, false}, tile, 0, cols);
    kernel.cross({scaled.data(), padded, padded, padded, false}, tile, 0, cols);
    const MatrixXd values = lines.cast<double>();
    const MatrixXd expected = values * values.transpose();
    for (const MatrixXd& found :
         {MatrixXd(whole.cast<double>()), MatrixXd(4 * scaled.cast<double>())})
      CHECK(MatrixXd((found - expected).triangularView<Eigen::Lower>()).isZero(0));
  }
}

}  // namespace

TEST(integer_products_with_and_without_vnni) {
  using namespace eigenpca::detail;
  for (const Kernels& table : {kernels(), kernels_without_vnni(allowed_isa())}) {
    if (table.integer.cross == nullptr) continue;
    for (const bool by_rows : {false, true}) check_integer_product(table.integer, by_rows);
  }
}

TEST(products_of_every_size_and_layout) {
  check_products<float>();
  check_products<double>();
}

TEST(summaries_of_every_size_and_layout) {
  check_summaries<float, float>(tile_kernels<float>().load_and_summarize);
  check_summaries<double, double>(tile_kernels<double>().load_and_summarize);
  check_summaries<float, double>(tile_kernels<double>().load_floats_and_summarize);
}
