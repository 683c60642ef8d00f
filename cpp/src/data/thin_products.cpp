#include "data/thin_products.hpp"

#include <optional>

#include "kernels/algebra.hpp"

namespace eigenpca::detail {
namespace {

template <class T>
using Rows = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Row = Eigen::RowVectorXd;

/// Tiles whose products share a running sum. In float, its drift stays under 1e-6.
constexpr Index thin_tiles_per_flush = 48;

/// The rows of a tile: whole blocks of the kernels, and enough to repay reading the vectors.
Index tile_rows(Index size, Index width) {
  constexpr Index block = 24;
  return std::max(cached_rows(size) / block, width > thin_width ? Index{8} : Index{4}) * block;
}

/// The caller's own matrix M, for which A = diag(r) * M * diag(c) + p * q'. The fold's gain and
/// bias are c and q on the features side, and r and p on the other; the rest are ones.
template <class T>
struct InPlace {
  Mat<T> raw;
  Folded folded;
  bool features;
  Row base;  ///< q' * v

  InPlace(Mat<T> data, const Operand& a, const MatrixRef& v)
      : raw(a.features() ? data : data.t()), folded(fold(a.frame)), features(a.features()) {
    base = features ? Row(folded.bias.transpose().lazyProduct(v)) : Row(v.colwise().sum());
  }

  /// Turns rows of M * diag(c) * v into those of A * v, which it adds to p' * A * v in `total`. If
  /// `back`, it multiplies them by r again, ready for M'.
  void finish_rows(Mat<T> y, Index first, bool back, Row& total) const {
    for (Index i = 0; i < y.rows; ++i) {
      const double r = features ? 1 : folded.gain[first + i];
      const double p = features ? 1 : folded.bias[first + i];
      T* row = &y(i, 0);
      for (Index j = 0; j < y.cols; ++j) {
        const double value = r * row[j] + p * base[j];
        total[j] += p * value;
        row[j] = static_cast<T>(back ? r * value : value);
      }
    }
  }

  void finish_image(Rows<double>& image, const Row& total) const {
    if (features) {
      image = folded.gain.asDiagonal() * image + folded.bias.lazyProduct(total);
    } else {
      image.rowwise() += total;
    }
  }
};

/// A sum in T, which moves to double before it can drift.
template <class T>
struct StagedSum {
  Rows<T> running;
  Rows<double> total;

  StagedSum(Index rows, Index cols)
      : running(Rows<T>::Zero(rows, cols)), total(Rows<double>::Zero(rows, cols)) {}
  void flush() { tile_kernels<T>().flush(mat(running).t(), mat(total).t()); }
};

template <class T>
class ThinPass {
 public:
  ThinPass(const Operand& a, const MatrixRef& v, bool strict) : a_(a) {
    const auto raw = a.frame.near_origin && !strict ? a.source.in_place<T>() : std::nullopt;
    if (raw) {
      in_place_.emplace(*raw, a, v);
    } else {
      frame_ = TypedFrame<T>::borrow(a.frame);
    }
    if (raw && a.features()) {
      right_ = (in_place_->folded.gain.asDiagonal() * v).template cast<T>();
    } else {
      right_ = v.cast<T>();
    }
  }

  /// Writes these rows of A * v.
  void forward(Range lines, Matrix& out) const {
    Row unused = Row::Zero(width());
    for_products(lines, false, unused, [&](Range piece, Mat<T>, Mat<T> y) {
      out.middleRows(piece.begin, piece.size) =
          Rows<T>::Map(y.data, y.rows, y.cols).template cast<double>();
    });
  }

  /// These rows' share of A' * (A * v).
  ThinProducts there_and_back(Range lines, bool with_gram) const {
    const TileKernels<T>& k = tile_kernels<T>();
    StagedSum<T> image(a_.size(), width());
    StagedSum<T> gram(with_gram ? width() : 0, with_gram ? width() : 0);
    Row total = Row::Zero(width());
    Index tiles = 0;
    for_products(lines, true, total, [&](Range piece, Mat<T> tile, Mat<T> y) {
      const bool fetch = a_.features() && !in_place_;
      k.multiply(mat(image.running), tile.t(), y, Update::add,
                 fetch ? a_.source.bytes_of(piece.next(lines)) : Bytes{});
      if (with_gram) k.cross(mat(gram.running).t(), y, {});
      if (++tiles % thin_tiles_per_flush != 0 && piece.end() != lines.end()) return;
      image.flush();
      gram.flush();
    });
    if (in_place_) in_place_->finish_image(image.total, total);
    return {image.total, gram.total.transpose()};
  }

 private:
  Index width() const { return right_.cols(); }

  /// Calls use(some rows, their tile, its product with v).
  void for_products(Range lines, bool back, Row& total,
                    FunctionRef<void(Range, Mat<T>, Mat<T>)> use) const {
    const Index step = tile_rows(a_.size(), width());
    std::optional<TileReader<T>> reader;
    if (!in_place_) reader.emplace(a_.source, frame_);
    Rows<T> products(std::min(step, lines.size), width());
    for_tiles(lines, step, [&](Range piece) {
      const Mat<T> tile = in_place_ ? in_place_->raw.middle_rows(piece.begin, piece.size)
                                    : reader->read(a_.side, piece);
      const Mat<T> y = mat(products).middle_rows(0, piece.size);
      tile_kernels<T>().multiply(y, tile, mat(right_), Update::set, {});
      if (in_place_) in_place_->finish_rows(y, piece.begin, back, total);
      use(piece, tile, y);
    });
  }

  const Operand& a_;
  std::optional<InPlace<T>> in_place_;
  TypedFrame<T> frame_;
  Rows<T> right_;
};

template <class T>
ThinProducts run(const ThinPass<T>& pass, const Shape& shape, Index width, bool back,
                 bool with_gram) {
  const int threads = threads_for(shape.apply_seconds(width));
  if (!back) {
    Matrix out(shape.length, width);
    for_parts(shape.length, threads, [&](Index, Range lines) { pass.forward(lines, out); });
    return {std::move(out), {}};
  }
  std::vector<ThinProducts> parts(threads);
  for_parts(shape.length, threads,
            [&](Index part, Range lines) { parts[part] = pass.there_and_back(lines, with_gram); });
  for (int part = 1; part < threads; ++part) {
    parts[0].image += parts[part].image;
    parts[0].gram += parts[part].gram;
  }
  return std::move(parts[0]);
}

}  // namespace

ThinProducts thin_products(const Operand& a, const Shape& shape, const MatrixRef& v, bool strict,
                           bool back, bool with_gram) {
  return shape.thin == Arithmetic::float64
             ? run(ThinPass<double>(a, v, strict), shape, v.cols(), back, with_gram)
             : run(ThinPass<float>(a, v, strict), shape, v.cols(), back, with_gram);
}

}  // namespace eigenpca::detail
