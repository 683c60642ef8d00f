#include "data/sparse_products.hpp"

#include <cmath>

#include "base/cost.hpp"
#include "base/memory.hpp"
#include "data/tiles.hpp"

namespace eigenpca::detail {

SparseProducts::SparseProducts(const Source& source, const Frame& frame)
    : source_(source),
      csr_(source.sparse()->csr()),
      unit_(frame.unit),
      gain_(frame.gain),
      bias_(frame.bias - frame.shift * frame.gain) {
  Array stored = Array::Zero(source.cols());
  bool skipped_rows = false;
  for (Index i = 0; i < source.rows(); ++i) {
    const double w = source.weight(i);
    skipped_rows = skipped_rows || w == 0;
    for (Index e = csr_.starts[i]; e < csr_.starts[i + 1]; ++e) stored[csr_.columns[e]] += w;
  }
  std::vector<std::int32_t> full;
  for (std::int32_t j = 0; j < source.cols(); ++j) {
    if (stored[j] * source.heaviest() > 0.8 * source.total_weight()) full.push_back(j);
  }
  const bool extreme = (unit_ > 0x1p40 || unit_ < 0x1p-40).any();
  if (!full.empty() || frame.fill.size() > 0 || skipped_rows || extreme) rewrite(frame, full);
}

/// Copies the entries, in units, with gaps filled and the `full` columns shifted.
void SparseProducts::rewrite(const Frame& frame, const std::vector<std::int32_t>& full) {
  Array shift = Array::Zero(source_.cols());
  for (const std::int32_t j : full) {
    shift[j] = frame.shift[j];
    bias_[j] = frame.bias[j];
  }
  const auto store = [&](std::int32_t j, double x) {
    const double y = x * unit_[j] - shift[j];
    columns_.push_back(j);
    values_.push_back(
        std::isnan(y) && frame.fill.size() > 0 ? frame.fill[j] + (frame.shift[j] - shift[j]) : y);
  };
  starts_.reserve(source_.rows() + 1);
  columns_.reserve(source_.sparse()->entries() / 4 * 5);
  values_.reserve(columns_.capacity());
  starts_.push_back(0);
  for (Index i = 0; i < source_.rows(); ++i) {
    if (source_.weight(i) > 0) {
      auto next = full.begin();
      for (Index e = csr_.starts[i]; e < csr_.starts[i + 1]; ++e) {
        for (; next != full.end() && *next <= csr_.columns[e]; ++next) {
          if (*next < csr_.columns[e]) store(*next, 0);
        }
        store(csr_.columns[e], value_at(csr_, e));
      }
      for (; next != full.end(); ++next) store(*next, 0);
    }
    starts_.push_back(static_cast<Index>(values_.size()));
    if (i % 4096 == 0) checkpoint();
  }
  csr_ = {starts_.data(), columns_.data(), values_.data(), false};
  unit_.setOnes();
}

template <class T>
Matrix SparseProducts::multiply(const MatrixRef& in, bool gather, bool scatter) const {
  constexpr Index width = panel_width<T>;
  using Panel = Eigen::Matrix<T, Eigen::Dynamic, width, Eigen::RowMajor>;
  using Sums = Eigen::Matrix<double, Eigen::Dynamic, width, Eigen::RowMajor>;
  using Line = Eigen::Matrix<double, 1, width>;
  const Index n = source_.rows();
  const Index d = source_.cols();
  const double entries = real(csr_.starts[n]) + real(n);
  const int threads = threads_for(read_seconds(2 * entries));
  // Enough rows that clearing a float panel costs little beside them.
  const auto step = static_cast<Index>(std::max(2048.0, 32 * real(d) * real(n) / entries));
  const Vector gain = unit_ * gain_;
  Matrix out(scatter ? d : n, in.cols());
  for_pieces({0, in.cols()}, width, [&](Range cols) {
    const auto given = in.middleCols(cols.begin, cols.size);
    Panel right;
    Line base = Line::Zero();
    if (gather) {
      right.setZero(d, width);
      right.leftCols(cols.size) = (gain.asDiagonal() * given).template cast<T>();
      base.head(cols.size) = bias_.matrix().transpose().lazyProduct(given);
    }
    std::vector<Sums> sums(threads);
    std::vector<Line> totals(threads);
    parallel_for(threads, threads, [&](Index part) {
      Panel lines = Panel::Zero(std::min(step, n), width);
      Panel running = Panel::Zero(scatter ? d : 0, width);
      sums[part].setZero(running.rows(), width);
      Line total = Line::Zero();
      for_tiles(source_.sparse()->part(threads, part), step, [&](Range rows) {
        const Csr x{csr_.starts + rows.begin, csr_.columns, csr_.values, csr_.single};
        if (gather) tile_kernels<T>().gather(x, rows.size, right.data(), lines.data());
        for (Index i = 0; i < rows.size; ++i) {
          const double root = source_.weighted() ? std::sqrt(source_.weight(rows.begin + i)) : 1;
          Line line = Line::Zero();
          if (gather) {
            line = root * (lines.row(i).template cast<double>() + base);
          } else {
            line.head(cols.size) = given.row(rows.begin + i);
          }
          if (scatter) {
            total += root * line;
            lines.row(i) = (root * line).template cast<T>();
          } else {
            out.row(rows.begin + i).segment(cols.begin, cols.size) = line.head(cols.size);
          }
        }
        if (!scatter) return;
        tile_kernels<T>().scatter(x, rows.size, lines.data(), running.data());
        tile_kernels<T>().flush({running.data(), d * width, 1, d * width, false},
                                {sums[part].data(), d * width, 1, d * width, false});
      });
      totals[part] = total;
    });
    checkpoint();
    if (!scatter) return;
    for (int part = 1; part < threads; ++part) {
      sums[0] += sums[part];
      totals[0] += totals[part];
    }
    for (Index j = 0; j < d; ++j) {
      const Line line = gain[j] * sums[0].row(j) + bias_[j] * totals[0];
      out.row(j).segment(cols.begin, cols.size) = line.head(cols.size);
    }
  });
  return out;
}

Matrix SparseProducts::multiply(const MatrixRef& in, bool gather, bool scatter, bool single) const {
  return with_precision(single,
                        [&](auto zero) { return multiply<decltype(zero)>(in, gather, scatter); });
}

Matrix SparseProducts::times(const MatrixRef& v, bool single) const {
  return multiply(v, true, false, single);
}

Matrix SparseProducts::transposed_times(const MatrixRef& u, bool single) const {
  return multiply(u, false, true, single);
}

Matrix SparseProducts::apply(const MatrixRef& v, bool single) const {
  return multiply(v, true, true, single);
}

// Each task owns a strip of the result's columns, so nothing is merged and the strip stays cached.
Matrix SparseProducts::cross() const {
  const Index n = source_.rows();
  const Index d = source_.cols();
  require_square(d);
  const double per_row = real(csr_.starts[n]) / real(n) + 1;
  const int threads = threads_for(read_seconds(real(n) * per_row * per_row));
  const auto strips =
      static_cast<Index>(std::clamp(std::max(real(d) * real(d) / 4e5, 3.0 * threads - 2), 1.0,
                                    std::min(real(d), std::max(per_row, 3.0 * threads))));
  // Long sums of equal terms drift, so rows are summed in runs.
  const auto run = static_cast<Index>(std::max(512.0, 2 * real(d) * real(d) / (per_row * per_row)));
  Matrix result = Matrix::Zero(d, d);
  Array sums = Array::Zero(d);
  parallel_for(strips, threads, [&](Index strip) {
    const Range cols = part_of(d, strips, strip);
    Matrix running = Matrix::Zero(d - cols.begin, cols.size);
    Array running_sums = Array::Zero(cols.size);
    std::vector<double> row(d);
    for_pieces({0, n}, run, [&](Range rows) {
      for (Index i = rows.begin; i < rows.end(); ++i) {
        if (i % 4096 == 0) checkpoint(real(strip) / real(strips));
        const Index first = first_entry(csr_, i, cols.begin);
        const Index count = csr_.starts[i + 1] - first;
        const std::int32_t* columns = csr_.columns + first;
        if (count == 0 || columns[0] >= cols.end()) continue;
        for (Index e = 0; e < count; ++e) row[e] = value_at(csr_, first + e) * unit_[columns[e]];
        const double w = source_.weight(i);
        for (Index a = 0; a < count && columns[a] < cols.end(); ++a) {
          const double factor = w * row[a];
          double* target = &running(0, columns[a] - cols.begin);
          running_sums[columns[a] - cols.begin] += factor;
          for (Index b = a; b < count; ++b) target[columns[b] - cols.begin] += factor * row[b];
        }
      }
      result.block(cols.begin, cols.begin, running.rows(), cols.size) += running;
      sums.segment(cols.begin, cols.size) += running_sums;
      running.setZero();
      running_sums.setZero();
    });
  });
  const Array linear = sums * gain_ + 0.5 * source_.total_weight() / source_.heaviest() * bias_;
  for (Index j = 0; j < d; ++j) {
    auto column = result.col(j).tail(d - j).array();
    column = column * gain_.tail(d - j) * gain_[j] +
             (linear.tail(d - j) * bias_[j] + bias_.tail(d - j) * linear[j]);
  }
  return result;
}

}  // namespace eigenpca::detail
