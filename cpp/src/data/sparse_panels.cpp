// Sparse data times dense vectors, which are taken a panel at a time.
#include <array>

#include "base/cost.hpp"
#include "data/sparse_products.hpp"
#include "data/sparse_strip.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {
namespace {

/// Two panels of this size, one gathered from and one scattered to, share the second-level cache.
constexpr Index cached_panel_bytes = 256 << 10;

/// Larger ones are held to this size for the sake of memory. Each thread that scatters has three.
constexpr Index largest_panel_bytes = 8 << 20;

/// The places along a line that one panel covers. Long columns are cut into bands of rows whose
/// panels stay in cache, if each column has enough entries in a band to repay finding them.
Index band_length(const SparseMatrix& matrix, bool whole_lines) {
  constexpr Index cached_rows = 16384;
  constexpr double least_entries = 128;
  const double density = real(matrix.entries()) / (real(matrix.rows()) * real(matrix.cols()));
  const Index length = matrix.line_length();
  if (whole_lines || matrix.by_rows() || length < 3 * cached_rows) return length;
  return std::min(length,
                  std::max(cached_rows, static_cast<Index>(least_entries / (density + 1e-9))));
}

/// How many cache lines wide the panels are. Each costs a pass over the entries, so if those are
/// `converted` on the way, or if even the narrowest would leave the cache, few and wide is best.
Index cache_lines_for(Index length, bool converted) {
  const Index narrowest = 64 * length;
  const bool cached = !converted && narrowest <= 2 * cached_panel_bytes;
  return std::clamp<Index>((cached ? cached_panel_bytes : largest_panel_bytes) / narrowest, 1,
                           panel_lines);
}

/// This many rows of a panel stay in cache while their columns are visited in turn.
constexpr Index cached_panel_rows = 128;

/// A row of a panel is handled in pieces of one fixed size, so that very sparse data, where there
/// is little else to do, pays for no loops over it.
constexpr int piece_width = line_width<double>;
using Piece = Eigen::Array<double, piece_width, 1>;

template <class T>
using RowArray = Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class T>
EIGENPCA_INLINE auto piece_at(T* data) {
  return Eigen::Array<std::remove_const_t<T>, piece_width, 1>::Map(data);
}

/// A long sum of pieces; see LongSums.
class PieceSum {
 public:
  EIGENPCA_INLINE void add(const Piece& term) {
    low_ += term;
    if (++terms_ % carry_interval != 0) return;
    for (Index j = 0; j < piece_width; ++j) carry(high_[j], low_[j]);
  }
  Piece total() const { return high_ + low_; }

 private:
  Piece high_ = Piece::Zero();
  Piece low_ = Piece::Zero();
  std::size_t terms_ = 0;
};

/// One for each piece of the widest row.
using RowSum = std::array<PieceSum, panel_lines * line_width<float> / piece_width>;

/// Reads pieces of a column-major matrix. Padding repeats its last column.
class PieceReader {
 public:
  PieceReader(const MatrixRef& in, Index first) {
    for (Index j = 0; j < piece_width; ++j)
      columns_[j] = in.col(std::min(first + j, in.cols() - 1)).data();
  }
  EIGENPCA_INLINE Piece operator()(Index row) const {
    return Piece::NullaryExpr([&](Index j) { return columns_[j][row]; });
  }

 private:
  std::array<const double*, piece_width> columns_;
};

}  // namespace

/// The product of some columns of `in` with A = diag(line gain) * L * diag(place gain) + line bias
/// * place bias', where L is S or S'. Rows and columns thus play the same part. It covers the
/// columns of A that lie in one span.
template <class T>
class SparseProducts::Panel {
 public:
  Panel(const SparseProducts& z, const MatrixRef& in, Range cols, Range span, Steps steps,
        Sink sink)
      : z_(z),
        in_(in),
        cols_(cols),
        span_(span),
        steps_(steps),
        sink_(sink),
        width_((cols.size + line_width<T> - 1) / line_width<T> * line_width<T>),
        length_(span.size),
        line_gain_((z.matrix_.by_rows() ? z.roots_ : z.gain_).data()),
        line_bias_((z.matrix_.by_rows() ? z.roots_ : z.bias_).data()),
        place_gain_((z.matrix_.by_rows() ? z.gain_ : z.roots_).data() + span.begin),
        place_bias_((z.matrix_.by_rows() ? z.bias_ : z.roots_).data() + span.begin) {}

  void run() {
    const double entries =
        real(z_.matrix_.entries()) * real(length_) / real(z_.matrix_.line_length());
    const double work = (entries + real(z_.matrix_.lines())) * real(width_ / line_width<T>);
    const int threads = threads_for(read_seconds(2 * work));
    if (steps_ != Steps::scatter) scale_input();
    std::vector<Part> parts(threads);
    parallel_for(threads, threads, [&](Index number) {
      Part& part = parts[number];
      if (steps_ != Steps::gather) {
        part.low.setZero(length_, width_);
        part.high.resize(length_, width_);
        part.terms.resize(length_);
      }
      z_.for_strips(threads, number, span_, [&](Strip& strip) { multiply(strip, part); });
    });
    if (steps_ != Steps::gather) merge(parts);
  }

 private:
  /// One thread's share.
  struct Part {
    RowArray<double> gathered;
    RowArray<T> to_scatter;
    RowSum total;     // line bias' * (what is scattered)
    RowArray<T> low;  // these three are the LongSums of the scatter
    RowArray<double> high;
    std::vector<std::uint8_t> terms;
  };

  /// row = gain * piece, and `sum` gains bias * piece: the two terms of a product with A or A'.
  EIGENPCA_INLINE static void split(const Piece& piece, double gain, double bias, T* row,
                                    PieceSum& sum) {
    piece_at(row) = (gain * piece).template cast<T>();
    sum.add(bias * piece);
  }

  void scale_input() {
    right_.resize(length_, width_);
    const int threads = threads_for(read_seconds(real(right_.size())));
    std::vector<RowSum> bases(threads);
    for_parts(length_, threads,
              [&](Index part, Range places) { scale_input(places, bases[part]); });
    for (const RowSum& base : bases) {
      for (std::size_t c = 0; c < base.size(); ++c) base_[c].add(base[c].total());
    }
  }

  EIGENPCA_FLATTEN void scale_input(Range share, RowSum& base) {
    for_pieces(share, cached_panel_rows, [&](Range places) {
      for (Index c = 0; c < width_; c += piece_width) {
        const PieceReader input(in_, cols_.begin + c);
        for (Index j = places.begin; j < places.end(); ++j)
          split(input(span_.begin + j), place_gain_[j], place_bias_[j], &right_(j, c),
                base[c / piece_width]);
      }
    });
  }

  void multiply(Strip& strip, Part& part) const {
    const Range lines = strip.lines();
    strip.rebase();
    const Csr x = strip.csr<T>();
    if (part.gathered.rows() < lines.size) {
      part.gathered.resize(lines.size, width_);
      part.to_scatter.resize(lines.size, width_);
    }
    if (steps_ != Steps::scatter)
      tile_kernels<T>().gather(x, lines.size, width_, right_.data(), part.gathered.data());
    for (Index c = 0; c < width_; c += piece_width) scale_lines(lines, c, part);
    if (steps_ == Steps::gather)
      return sink_(lines, cols_, mat(part.gathered).block(0, 0, lines.size, cols_.size));
    tile_kernels<T>().scatter(x, lines.size, width_, part.to_scatter.data(),
                              {part.low.data(), part.high.data(), part.terms.data()});
  }

  /// Finishes what was gathered, and prepares what will be scattered, for the piece at column c.
  EIGENPCA_FLATTEN void scale_lines(Range lines, Index c, Part& part) const {
    const PieceReader input(in_, cols_.begin + c);
    const Piece base = base_[c / piece_width].total();
    for (Index i = 0; i < lines.size; ++i) {
      const double gain = line_gain_[lines.begin + i];
      const double bias = line_bias_[lines.begin + i];
      auto gathered = piece_at(&part.gathered(i, c));
      if (steps_ == Steps::scatter) {
        gathered = input(lines.begin + i);
      } else {
        gathered = gain * gathered + bias * base;
      }
      if (steps_ != Steps::gather)
        split(gathered, gain, bias, &part.to_scatter(i, c), part.total[c / piece_width]);
    }
  }

  void merge(const std::vector<Part>& parts) const {
    const int threads =
        threads_for(read_seconds(real(length_ * width_) * static_cast<double>(parts.size())));
    for_parts(length_, threads, [&](Index, Range places) {
      RowArray<double> merged(std::min(cached_panel_rows, places.size), width_);
      for_pieces(places, cached_panel_rows, [&](Range some) {
        for (Index c = 0; c < width_; c += piece_width) merge_piece(parts, some, c, merged);
        sink_({span_.begin + some.begin, some.size}, cols_,
              mat(merged).block(0, 0, some.size, cols_.size));
      });
    });
  }

  EIGENPCA_FLATTEN void merge_piece(const std::vector<Part>& parts, Range places, Index c,
                                    RowArray<double>& merged) const {
    Piece total = Piece::Zero();
    for (const Part& part : parts) total += part.total[c / piece_width].total();
    for (Index j = places.begin; j < places.end(); ++j) {
      Piece sum = Piece::Zero();
      for (const Part& part : parts) {
        sum += piece_at(&part.low(j, c)).template cast<double>();
        if (part.terms[j] >= carry_interval) sum += piece_at(&part.high(j, c));
      }
      piece_at(&merged(j - places.begin, c)) = place_gain_[j] * sum + place_bias_[j] * total;
    }
  }

  const SparseProducts& z_;
  const MatrixRef& in_;
  Range cols_;
  Range span_;
  Steps steps_;
  Sink sink_;
  Index width_, length_;
  const double *line_gain_, *line_bias_, *place_gain_, *place_bias_;
  RowArray<T> right_;  // diag(place gain) * in
  RowSum base_;        // place bias' * in
};

void SparseProducts::multiply(const MatrixRef& in, Steps steps, Arithmetic arithmetic,
                              Sink sink) const {
  const Index band = band_length(matrix_, steps == Steps::both);
  const Index lines = cache_lines_for(band, base_.size() > 0);
  const bool single = arithmetic != Arithmetic::float64;
  for_tiles({0, in.cols()}, lines * (single ? line_width<float> : line_width<double>),
            [&](Range cols) {
              for_tiles({0, matrix_.line_length()}, band, [&](Range span) {
                single ? Panel<float>(*this, in, cols, span, steps, sink).run()
                       : Panel<double>(*this, in, cols, span, steps, sink).run();
              });
            });
}

Matrix SparseProducts::multiply(const MatrixRef& in, Steps steps, Arithmetic arithmetic) const {
  Matrix out =
      Matrix::Zero(steps == Steps::gather ? matrix_.lines() : matrix_.line_length(), in.cols());
  multiply(in, steps, arithmetic, [&](Range rows, Range cols, Mat<double> block) {
    out.block(rows.begin, cols.begin, rows.size, cols.size) +=
        RowArray<double>::Map(block.data, rows.size, block.stride).leftCols(cols.size).matrix();
  });
  return out;
}

// A few columns at a time, since the intermediate is as long as a line.
Matrix SparseProducts::scatter_then_gather(const MatrixRef& in, Arithmetic arithmetic) const {
  const Index lines = cache_lines_for(matrix_.line_length(), base_.size() > 0);
  Matrix out(in.rows(), in.cols());
  for_pieces({0, in.cols()}, lines * line_width<float>, [&](Range cols) {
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

}  // namespace eigenpca::detail
