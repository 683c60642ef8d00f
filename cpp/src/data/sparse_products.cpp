#include "data/sparse_products.hpp"

#include "base/cost.hpp"
#include "data/sparse_strip.hpp"

namespace eigenpca::detail {
namespace {

/// A column is full if its squares sum to less than this share of what they would if it held only
/// zeros. The others lose at most this factor of their squares to cancellation.
constexpr double full_share = 0.2;

/// Stored values within this factor of 1 have products, and sums of them, that a float can hold.
constexpr double moderate_unit = 0x1p40;

/// Adds the columns whose gaps stay NaN. Where zeros are gaps, their bias would spoil every row.
std::vector<Index> with_unfilled(const Frame& frame, const std::vector<Index>& full) {
  const Affine<double> affine = affine_of(frame);
  std::vector<Index> columns;
  for (Index j = 0; j < frame.unit.size(); ++j) {
    if (std::isnan(centred(affine, j, std::numeric_limits<double>::quiet_NaN())) ||
        std::binary_search(full.begin(), full.end(), j)) {
      columns.push_back(j);
    }
  }
  return columns;
}

}  // namespace

SparseProducts::SparseProducts(const Source& source, const Frame& frame)
    : SparseProducts(source, frame, {}) {
  std::vector<Index> full = find_full_columns();
  if (full != full_) split(frame, std::move(full));
}

SparseProducts::SparseProducts(const Source& source, const Frame& frame, std::vector<Index> full)
    : source_(source), matrix_(*source.sparse()), roots_(Vector::Ones(source.rows())) {
  for (Index i = 0; source.weighted() && i < source.rows(); ++i)
    roots_[i] = std::sqrt(source.weight(i));
  if (std::isnan(matrix_.background())) full = with_unfilled(frame, full);
  split(frame, std::move(full));
}

void SparseProducts::split(const Frame& frame, std::vector<Index> full) {
  full_ = std::move(full);
  if (frame.is_linear() && full_.empty() && source_.used_rows() == source_.rows() &&
      frame.unit.maxCoeff() <= moderate_unit && frame.unit.minCoeff() >= 1 / moderate_unit) {
    Folded folded = fold(frame);
    gain_ = std::move(folded.gain);
    bias_ = std::move(folded.bias);
    return;
  }
  frame_ = frame;
  const Affine<double> affine = affine_of(frame);
  base_.resize(source_.cols());
  for (Index j = 0; j < base_.size(); ++j) base_[j] = centred(affine, j, matrix_.background());
  for (const Index j : full_) base_[j] = 0;
  gain_ = frame.gain;
  bias_ = base_ * frame.gain + frame.bias;
}

std::vector<Index> SparseProducts::find_full_columns() const {
  if ((bias_.array() == 0).all()) return full_;
  const int threads = threads_for_totals(matrix_);
  // The sum of z^2 - bias^2 = s * gain * (s * gain + 2 * bias), which only entries add to.
  Matrix changes = Matrix::Zero(source_.cols(), threads);
  parallel_for(threads, threads, [&](Index part) {
    double* change = &changes(0, part);
    for_strips(threads, part, [&](Strip& strip) {
      strip.decode();
      strip.visit([&](Index row, Index col, double s) {
        const double step = s * gain_[col];
        if (!std::isnan(s))
          change[col] += roots_[row] * roots_[row] * step * (step + 2 * bias_[col]);
      });
    });
  });
  const double weight = source_.total_weight() / source_.heaviest();
  std::vector<Index> full;
  for (Index j = 0; j < source_.cols(); ++j) {
    if (changes.row(j).sum() < (full_share - 1) * weight * bias_[j] * bias_[j] ||
        std::binary_search(full_.begin(), full_.end(), j)) {
      full.push_back(j);
    }
  }
  return full;
}

void SparseProducts::prepare(Strip& strip) const {
  if (base_.size() == 0) return;
  strip.decode();
  strip.complete(source_, full_);
  strip.centre(affine_of(frame_), base_.data());
}

void SparseProducts::for_strips(Index parts, Index part, Range span,
                                FunctionRef<void(Strip&)> use) const {
  Strip strip(matrix_);
  strip.for_each(matrix_.part(parts, part), span, full_, [&] {
    prepare(strip);
    use(strip);
  });
}

Vector SparseProducts::row_squares(const Array& column_weights) const {
  const int threads = threads_for(read_seconds(3 * real(matrix_.entries())));
  // Threads that share the columns each meet every row.
  Matrix changes = Matrix::Zero(source_.rows(), matrix_.by_rows() ? 1 : threads);
  parallel_for(threads, threads, [&](Index part) {
    double* change = &changes(0, matrix_.by_rows() ? 0 : part);
    for_strips(threads, part, [&](Strip& strip) {
      strip.decode();
      strip.visit([&](Index row, Index col, double s) {
        const double step = s * gain_[col];
        change[row] += column_weights[col] * step * (step + 2 * bias_[col]);
      });
    });
  });
  double of_zeros = 0;
  double lost = 0;
  for (Index j = 0; j < bias_.size(); ++j) {
    lost += column_weights[j] * bias_[j] * bias_[j];
    carry(of_zeros, lost);
  }
  const Array squares = changes.rowwise().sum().array() + of_zeros;
  return (squares < 0).select(0, squares) * roots_.array().square();
}

}  // namespace eigenpca::detail
