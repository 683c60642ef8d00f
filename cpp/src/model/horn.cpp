// Horn, Psychometrika 30 (1965), with the permutations of Buja and Eyuboglu, Multivariate
// Behavioral Research 27 (1992).
#include "model/horn.hpp"

#include "base/cost.hpp"
#include "base/errors.hpp"
#include "base/memory.hpp"
#include "eigenpca/blocks.hpp"
#include "kernels/algebra.hpp"
#include "model/projection.hpp"
#include "model/resampling.hpp"
#include "model/rows.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail {
namespace {

constexpr double percentile = 0.95;
constexpr Index most_shuffles = 200;  // ten lie beyond the percentile
constexpr Index batch = 10;
/// The count is settled early if each component kept is this many deviations above the shuffles'
/// mean, and the next is below that mean. The percentile is about 1.8 deviations above it.
constexpr double clearly_above = 6;
/// Shares that differ by less are tied: the accuracy bound, on a variance.
constexpr double tie = 2e-8;

/// The drawn rows, centred, scaled and filled as `model` reads them.
Matrix prepared_copy(const Model& model, const DataView& x, const Rows& draws) {
  Matrix copy = Matrix::Zero(static_cast<Index>(draws.size()), x.cols());
  for_row_blocks(x, [&](const DataView& block, Index first) {
    const Source source(block, {}, model.missing_values, first);
    for_model_rows(model, source, model.missing, [&](const ModelTile& tile) {
      const Range rows = tile.rows;
      const Mat<double> z = tile.z;
      const Index offset = first + rows.begin;
      const Range drawn = draws_within(draws, {offset, rows.size});
      for (Index j = 0; j < z.cols; ++j) {
        for (Index i = drawn.begin; i < drawn.end(); ++i) copy(i, j) = z(draws[i] - offset, j);
      }
    });
  });
  return copy;
}

/// Fisher and Yates. Each column has its own seed, so the threads do not matter.
void shuffle_columns(Matrix& copy, Random& seeds) {
  std::vector<std::uint64_t> seed(copy.cols());
  for (std::uint64_t& one : seed) one = seeds.bits();
  for_parts(copy.cols(), threads_for(4 * read_seconds(real(copy.size()))), [&](Index, Range part) {
    for (Index j = part.begin; j < part.end(); ++j) {
      Random random(seed[j]);
      for (Index i = copy.rows() - 1; i > 0; --i)
        std::swap(copy(i, j), copy(static_cast<Index>(random.uniform() * real(i + 1)), j));
    }
  });
}

/// `chance` has a row of shares for each shuffle.
Index count_above(const Array& observed, const MatrixRef& chance) {
  Selector selector;
  Index count = 0;
  while (count < observed.size() &&
         observed[count] >
             (1 + tie) * selector.quantile(chance.col(count).data(), chance.rows(), percentile))
    ++count;
  return count;
}

bool is_settled(const Array& observed, const MatrixRef& chance, Index count) {
  for (Index i = 0; i < std::min(count + 1, observed.size()); ++i) {
    const double mean = chance.col(i).mean();
    const double deviation = std::sqrt((chance.col(i).array() - mean).square().mean());
    if (i < count ? observed[i] < mean + clearly_above * deviation : observed[i] > mean * (1 + tie))
      return false;
  }
  return true;
}

}  // namespace

Index count_by_shuffling(const DataView& x, WeightView weights, const Options& options) {
  if (!options.center) {
    refuse(
        "n_components='parallel' needs center=True: shuffling keeps each column's mean, so it "
        "cannot test a component that holds the means. Use a count or a fraction.");
  }
  const char* purpose = "the copy that n_components='parallel' shuffles. Use another rule";
  require_memory(real(x.rows()) * real(x.cols()), purpose);
  Options own = plain_options(options, 0);
  own.all_ratios = true;
  own.halflife = options.halflife;
  own.ridge = 0;
  own.svd_solver = Solver::automatic;
  // Gaps that were filled from a model would confirm that model.
  if (own.missing == Missing::iterative) own.missing = Missing::mean;
  const auto model = fit(x, weights, own).model;
  const Array used = effective_weights(*model, x, weights, options);
  const double rows = std::round(effective_rows(used));
  require_memory(rows * real(x.cols() + 1), purpose);
  Matrix copy = prepared_copy(*model, x, draw_rows(used, static_cast<Index>(rows)));

  Options shuffled;
  shuffled.n_components = 0;
  shuffled.all_ratios = true;
  // Draws by fractional weights do not quite keep the variances at 1.
  shuffled.standardize = own.standardize.rule == Standardize::deviation && std::isinf(own.clip);
  const Array observed = array_of(model->all_ratios).head(std::min(copy.rows() - 1, copy.cols()));
  Matrix chance(most_shuffles, observed.size());
  Random seeds(options.random_state);
  Index count = 0;
  for (Index done = 1; done <= most_shuffles; ++done) {
    shuffle_columns(copy, seeds);
    const auto null = fit(DataView{view_of(mat(copy))}, {}, shuffled).model;
    chance.row(done - 1) = array_of(null->all_ratios).head(observed.size()).transpose();
    checkpoint(real(done) / most_shuffles);
    if (done % batch != 0) continue;
    count = count_above(observed, chance.topRows(done));
    if (is_settled(observed, chance.topRows(done), count)) break;
  }
  return std::max<Index>(count, 1);
}

}  // namespace eigenpca::detail
