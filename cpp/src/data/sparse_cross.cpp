// Z' * Z of sparse data, by Gustavson's method (ACM TOMS 4, 1978): column j of S' * S is the sum of
// the rows that have an entry in column j, each times that entry.
#include <numeric>

#include "base/cost.hpp"
#include "base/memory.hpp"
#include "data/sparse_products.hpp"
#include "data/sparse_strip.hpp"
#include "kernels/dispatch.hpp"

namespace eigenpca::detail {
namespace {

/// A band of rows this large, 20 bytes an entry, stays in the last cache, and gives each column of
/// the result many rows for one visit.
constexpr Index band_entries = 1 << 17;

/// Columns do not tell how many entries some rows hold. This many cells bound them in any case.
constexpr Index band_cells = 1 << 26;

/// The most columns for one task. Early columns have the most work, and are handed out first.
constexpr Index task_columns = 64;

/// Some weighted rows of S, with the tails that start in each column.
struct Band {
  Strip strip;
  Csr rows = {};
  std::vector<Tail> tails = {};
  std::vector<Index> starts = {};  // those of column j are tails[starts[j]] to tails[starts[j + 1]]
  Array high = {}, low = {};       // the weighted sum of each column of S, over all the rows so far

  /// A counting sort by column.
  void index_tails(Index cols) {
    starts.assign(cols + 2, 0);
    tails.resize(strip.entries());
    for (Index e = 0; e < strip.entries(); ++e) ++starts[rows.columns[e] + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (Index i = 0; i < strip.lines().size; ++i) {
      const auto end = static_cast<std::int32_t>(rows.starts[i + 1]);
      for (auto e = static_cast<std::int32_t>(rows.starts[i]); e < end; ++e)
        tails[starts[rows.columns[e] + 1]++] = {e, end};
    }
  }
};

}  // namespace

class SparseProducts::CrossProduct {
 public:
  explicit CrossProduct(const SparseProducts& z)
      : z_(z),
        d_(z.source_.cols()),
        result_(Matrix::Zero(d_, d_)),
        first_low_(Array::Zero(d_)),
        terms_(d_) {}

  Matrix compute() && {
    const Index n = z_.source_.rows();
    const double per_row = real(z_.matrix_.entries()) / real(n) + 1;
    const int threads = threads_for(read_seconds(real(n) * per_row * (per_row + 8)));
    std::vector<Band> bands(threads, Band{Strip(z_.matrix_)});
    for (Band& band : bands) band.high = band.low = Array::Zero(d_);
    for (Index done = 0; done < n;) {
      std::vector<Range> round;
      for (; done < n && round.size() < bands.size(); done = round.back().end())
        round.push_back(next_band(done));
      const auto count = static_cast<Index>(round.size());
      parallel_for(count, threads, [&](Index b) { load(bands[b], round[b]); });
      const Index step = std::clamp<Index>(d_ / (Index{4} * threads), 1, task_columns);
      parallel_for((d_ + step - 1) / step, threads, [&](Index task) {
        for (Index b = 0; b < count; ++b)
          add(bands[b], {task * step, std::min(step, d_ - task * step)});
      });
      checkpoint(real(done) / real(n));
    }
    Array sums = Array::Zero(d_);
    for (const Band& band : bands) sums += band.high + band.low;
    finish(sums);
    return std::move(result_);
  }

 private:
  Range next_band(Index first) const {
    const SparseMatrix& x = z_.matrix_;
    const Range rest{first, x.rows() - first};
    const Index extra = 1 + static_cast<Index>(z_.full_.size());
    if (x.by_rows()) return x.leading(rest, band_entries, extra);
    const Index rows = std::min(band_entries / (x.entries() / x.rows() + extra), band_cells / d_);
    return {first, std::clamp<Index>(rows, 1, rest.size)};
  }

  void load(Band& band, Range rows) const {
    Strip& strip = band.strip;
    strip.load_block(rows, {0, d_});
    strip.decode();
    z_.prepare(strip);
    if (!z_.matrix_.by_rows()) strip.transpose();
    strip.visit([&](Index row, Index col, double& value) {
      value *= z_.roots_[row];
      band.low[col] += value * z_.roots_[row];
      carry(band.high[col], band.low[col]);
    });
    band.rows = strip.csr<double>();
    band.index_tails(d_);
  }

  /// The low parts of a column's sums borrow the upper triangle, where column d - j has room.
  double* low_of(Index col) { return col == 0 ? first_low_.data() : &result_(0, d_ - col); }

  void add(const Band& band, Range cols) {
    for (Index j = cols.begin; j < cols.end(); ++j) {
      std::uint8_t terms = terms_[j];
      kernels().add_tails(band.rows, band.tails.data() + band.starts[j],
                          band.starts[j + 1] - band.starts[j], j, d_,
                          {low_of(j), &result_(j, j), &terms});
      terms_[j] = terms;
    }
  }

  /// From S' * S to Z' * Z.
  void finish(const Array& sums) {
    const auto gain = z_.gain_.array();
    const auto bias = z_.bias_.array();
    const Array linear =
        sums * gain + 0.5 * z_.source_.total_weight() / z_.source_.heaviest() * bias;
    for (Index j = 0; j < d_; ++j) {
      const Index size = d_ - j;
      auto column = result_.col(j).tail(size).array();
      auto low = Array::Map(low_of(j), size);
      column = (column + low) * gain.tail(size) * gain[j] +
               (linear.tail(size) * bias[j] + bias.tail(size) * linear[j]);
      low.setZero();
    }
  }

  const SparseProducts& z_;
  Index d_;
  Matrix result_;
  Array first_low_;
  std::vector<std::uint8_t> terms_;
};

Matrix SparseProducts::cross() const {
  require_square(source_.cols());
  return CrossProduct(*this).compute();
}

}  // namespace eigenpca::detail
