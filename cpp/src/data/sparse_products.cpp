#include "data/sparse_products.hpp"

#include "base/cost.hpp"
#include "data/sparse_strip.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {
namespace {

/// A column is full if its squares sum to less than this share of what they would if it held only
/// zeros. The others lose at most this factor of their squares to cancellation.
constexpr double full_share = 0.2;

/// Stored values within this factor of 1 have products, and sums of them, that a float can hold.
constexpr double moderate_unit = 0x1p40;

/// A panel is narrowed until it takes about this much. Each thread that scatters holds three.
constexpr Index panel_bytes = 8 << 20;

template <class T>
using Rows = Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Row =
    Eigen::Array<double, 1, Eigen::Dynamic, Eigen::RowMajor, 1, panel_lines * line_width<float>>;

/// A long sum of a panel's rows; see LongSums.
class RowSum {
 public:
  explicit RowSum(Index width) : high_(Row::Zero(width)), low_(high_) {}

  template <class Term>
  void add(const Term& term) {
    low_ += term;
    if (++terms_ % carry_interval != 0) return;
    for (Index j = 0; j < low_.size(); ++j) carry(high_[j], low_[j]);
  }
  Row total() const { return high_ + low_; }

 private:
  Row high_, low_;
  Index terms_ = 0;
};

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

void SparseProducts::for_strips(Index parts, Index part, FunctionRef<void(Strip&)> use) const {
  Strip strip(matrix_);
  strip.for_each(matrix_.part(parts, part), {0, matrix_.line_length()}, full_, [&] {
    prepare(strip);
    use(strip);
  });
}

/// The product of some columns of `in` with A = diag(line gain) * L * diag(place gain) + line bias
/// * place bias', where L is S or S'. Rows and columns thus play the same part.
template <class T>
class SparseProducts::Panel {
 public:
  Panel(const SparseProducts& z, const MatrixRef& in, Range cols, Steps steps, Sink sink)
      : z_(z),
        in_(in),
        cols_(cols),
        steps_(steps),
        sink_(sink),
        width_((cols.size + line_width<T> - 1) / line_width<T> * line_width<T>),
        length_(z.matrix_.line_length()),
        line_gain_(z.matrix_.by_rows() ? z.roots_ : z.gain_),
        line_bias_(z.matrix_.by_rows() ? z.roots_ : z.bias_),
        place_gain_(z.matrix_.by_rows() ? z.gain_ : z.roots_),
        place_bias_(z.matrix_.by_rows() ? z.bias_ : z.roots_) {}

  void run() {
    const double work =
        real(z_.matrix_.entries() + z_.matrix_.lines()) * real(width_ / line_width<T>);
    const int threads = threads_for(read_seconds(2 * work));
    if (steps_ != Steps::scatter) scale_input();
    std::vector<Part> parts(threads, Part{RowSum(width_)});
    parallel_for(threads, threads, [&](Index number) {
      Part& part = parts[number];
      if (steps_ != Steps::gather) {
        part.low.setZero(length_, width_);
        part.high.setZero(length_, width_);
        part.terms.resize(length_);
      }
      z_.for_strips(threads, number, [&](Strip& strip) { multiply(strip, part); });
    });
    if (steps_ != Steps::gather) merge(parts);
  }

 private:
  /// One thread's share, on cache lines of its own.
  struct alignas(64) Part {
    RowSum total;  // line bias' * (what is scattered)
    Rows<T> low = {}, scaled = {};
    Rows<double> high = {}, middle = {};
    std::vector<std::uint8_t> terms = {};
  };

  Row input_row(Index i) const {
    Row row = Row::Zero(width_);
    row.head(cols_.size) = in_.row(i).segment(cols_.begin, cols_.size);
    return row;
  }

  void scale_input() {
    right_.resize(length_, width_);
    RowSum base(width_);
    for (Index j = 0; j < length_; ++j) {
      const Row row = input_row(j);
      right_.row(j) = (place_gain_[j] * row).template cast<T>();
      base.add(place_bias_[j] * row);
    }
    base_ = base.total();
  }

  void multiply(Strip& strip, Part& part) const {
    const Range lines = strip.lines();
    const Csr x = strip.csr<T>();
    if (part.middle.rows() < lines.size) {
      part.middle.resize(lines.size, width_);
      part.scaled.resize(lines.size, width_);
    }
    if (steps_ != Steps::scatter)
      tile_kernels<T>().gather(x, lines.size, width_, right_.data(), part.middle.data());
    for (Index i = 0; i < lines.size; ++i) {
      const Index line = lines.begin + i;
      auto row = part.middle.row(i);
      if (steps_ == Steps::scatter) {
        row = input_row(line);
      } else {
        row = line_gain_[line] * row + line_bias_[line] * base_;
      }
      if (steps_ == Steps::gather) continue;
      part.total.add(line_bias_[line] * row);
      part.scaled.row(i) = (line_gain_[line] * row).template cast<T>();
    }
    if (steps_ == Steps::gather)
      return sink_(lines, cols_, mat(part.middle).block(0, 0, lines.size, cols_.size));
    tile_kernels<T>().scatter(x, lines.size, width_, part.scaled.data(),
                              {part.low.data(), part.high.data(), part.terms.data()});
  }

  void merge(std::vector<Part>& parts) const {
    Row total = Row::Zero(width_);
    for (const Part& part : parts) total += part.total.total();
    Rows<double>& sums = parts[0].high;
    const int threads =
        threads_for(read_seconds(real(length_ * width_) * real(static_cast<Index>(parts.size()))));
    for_parts(length_, threads, [&](Index, Range places) {
      for_pieces(places, 256, [&](Range some) {
        for (Index j = some.begin; j < some.end(); ++j) {
          Row sum = Row::Zero(width_);
          for (const Part& part : parts)
            sum += part.high.row(j) + part.low.row(j).template cast<double>();
          sums.row(j) = place_gain_[j] * sum + place_bias_[j] * total;
        }
        sink_(some, cols_, mat(sums).block(some.begin, 0, some.size, cols_.size));
      });
    });
  }

  const SparseProducts& z_;
  const MatrixRef& in_;
  Range cols_;
  Steps steps_;
  Sink sink_;
  Index width_, length_;
  const Vector &line_gain_, &line_bias_, &place_gain_, &place_bias_;
  Rows<T> right_;  // diag(place gain) * in
  Row base_;       // place bias' * in
};

void SparseProducts::multiply(const MatrixRef& in, Steps steps, Arithmetic arithmetic,
                              Sink sink) const {
  const Index lines = std::clamp<Index>(panel_bytes / (64 * matrix_.line_length()), 1, panel_lines);
  const bool single = arithmetic != Arithmetic::float64;
  for_tiles({0, in.cols()}, lines * (single ? line_width<float> : line_width<double>),
            [&](Range cols) {
              single ? Panel<float>(*this, in, cols, steps, sink).run()
                     : Panel<double>(*this, in, cols, steps, sink).run();
            });
}

Matrix SparseProducts::multiply(const MatrixRef& in, Steps steps, Arithmetic arithmetic) const {
  Matrix out(steps == Steps::gather ? matrix_.lines() : matrix_.line_length(), in.cols());
  multiply(in, steps, arithmetic, [&](Range rows, Range cols, Mat<double> block) {
    for (Index j = 0; j < cols.size; ++j) {
      for (Index i = 0; i < rows.size; ++i) out(rows.begin + i, cols.begin + j) = block(i, j);
    }
  });
  return out;
}

// A few columns at a time, since the intermediate is as long as a line.
Matrix SparseProducts::scatter_then_gather(const MatrixRef& in, Arithmetic arithmetic) const {
  constexpr Index least = line_width<float>;
  const Index lines = std::clamp<Index>(panel_bytes / (64 * matrix_.line_length()), 1, panel_lines);
  Matrix out(in.rows(), in.cols());
  for_pieces({0, in.cols()}, lines * least, [&](Range cols) {
    const Matrix middle =
        multiply(in.middleCols(cols.begin, cols.size), Steps::scatter, arithmetic);
    out.middleCols(cols.begin, cols.size) = multiply(middle, Steps::gather, arithmetic);
  });
  return out;
}

void SparseProducts::times(const MatrixRef& v, Arithmetic arithmetic, Sink sink) const {
  multiply(v, matrix_.by_rows() ? Steps::gather : Steps::scatter, arithmetic, sink);
}

Matrix SparseProducts::times(const MatrixRef& v, Arithmetic arithmetic) const {
  return multiply(v, matrix_.by_rows() ? Steps::gather : Steps::scatter, arithmetic);
}

Matrix SparseProducts::transposed_times(const MatrixRef& u, Arithmetic arithmetic) const {
  return multiply(u, matrix_.by_rows() ? Steps::scatter : Steps::gather, arithmetic);
}

Matrix SparseProducts::apply(const MatrixRef& v, Arithmetic arithmetic) const {
  return matrix_.by_rows() ? multiply(v, Steps::both, arithmetic)
                           : scatter_then_gather(v, arithmetic);
}

Matrix SparseProducts::apply_transposed(const MatrixRef& u, Arithmetic arithmetic) const {
  return matrix_.by_rows() ? scatter_then_gather(u, arithmetic)
                           : multiply(u, Steps::both, arithmetic);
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
