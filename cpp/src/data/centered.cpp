#include "data/centered.hpp"

#include "base/memory.hpp"
#include "data/cross_product.hpp"
#include "kernels/algebra.hpp"

namespace eigenpca::detail {

Shape shape_of(const Source& source, Side side, bool single) {
  const bool transposed = side == Side::samples;
  return {transposed ? source.cols() : source.rows(), transposed ? source.rows() : source.cols(),
          source.sparse() != nullptr ? real(source.sparse()->entries()) : -1, single, transposed};
}

Centered::Centered(const Source& source, const Frame& frame, Side side, bool single)
    : source_(source), frame_(frame), side_(side), shape_(shape_of(source, side, single)) {}

const SparseProducts& Centered::sparse() const {
  return sparse_ ? *sparse_ : sparse_.emplace(source_, frame_);
}

/// A * v, or if `back` A' * (A * v), with both products made while a tile is in cache.
template <class T>
Matrix Centered::multiply(const MatrixRef& v, bool back, Matrix* gram) const {
  using Block = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Sums = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const TileKernels<T>& k = tile_kernels<T>();
  const Index width = v.cols();
  const bool features = side_ == Side::features;
  // Data near the origin is multiplied where it lies, as X * diag(gain) + 1 * bias'.
  const std::optional<Mat<T>> raw =
      frame_.near_origin && !refining_ && gram == nullptr ? source_.in_place<T>() : std::nullopt;
  const Vector gain = raw ? Vector(frame_.unit * frame_.gain) : Vector();
  const Vector bias = raw ? Vector(frame_.bias - frame_.shift * frame_.gain) : Vector();
  const TypedFrame<T> frame = raw ? TypedFrame<T>() : TypedFrame<T>(frame_);
  Block right(size(), width);
  Eigen::RowVectorXd base(raw ? width : 0);
  if (raw && features) {
    right = (gain.asDiagonal() * v).cast<T>();
    base = bias.transpose().lazyProduct(v);
  } else {
    right = v.cast<T>();
    if (raw) base = v.colwise().sum();
  }
  const Index least = width > thin_width ? 192 : 96;
  const Index step = std::max<Index>(cached_rows(size()) / 24 * 24, least);
  const int threads = threads_for(shape_.apply_seconds(width));
  Matrix products(back ? 0 : shape_.length, width);
  std::vector<Sums> sums(threads);
  std::vector<Matrix> grams(threads);
  for_parts(shape_.length, threads, [&](Index part, Range lines) {
    std::optional<TileReader<T>> reader;
    if (!raw) reader.emplace(source_, frame);
    Block middle(std::min(step, lines.size), width);
    Block running = Block::Zero(back ? size() : 0, width);
    Block running_gram = Block::Zero(gram != nullptr ? width : 0, gram != nullptr ? width : 0);
    Eigen::RowVectorXd total = Eigen::RowVectorXd::Zero(width);
    sums[part].setZero(running.rows(), width);
    grams[part].setZero(running_gram.rows(), running_gram.cols());
    Index unflushed = 0;
    for_tiles(lines, step, [&](Range piece) {
      const Mat<T> tile = raw ? (features ? *raw : raw->t()).middle_rows(piece.begin, piece.size)
                              : reader->read(side_, piece);
      auto y = middle.topRows(piece.size);
      k.multiply(mat(y), tile, mat(right), Update::set, {});
      for (Index i = 0; raw && i < piece.size; ++i) {
        const double times = features ? 1 : gain[piece.begin + i];
        const double plus = features ? 1 : bias[piece.begin + i];
        for (Index j = 0; j < width; ++j) {
          const double value = times * y(i, j) + plus * base[j];
          total[j] += plus * value;
          y(i, j) = static_cast<T>(back ? times * value : value);
        }
      }
      if (!back) {
        products.middleRows(piece.begin, piece.size) = y.template cast<double>();
        return;
      }
      k.multiply(mat(running), tile.t(), mat(y), Update::add,
                 features && !raw ? source_.bytes_of(piece.next(lines)) : Bytes{});
      if (gram != nullptr) k.cross(mat(running_gram).t(), mat(y), {});
      unflushed += piece.size;
      if (unflushed >= 48 * step || piece.end() == lines.end()) {
        k.flush(mat(running).t(), mat(sums[part]).t());
        k.flush(mat(running_gram).t(), mat(grams[part]));
        unflushed = 0;
      }
    });
    if (!raw || !back) return;
    if (features) {
      sums[part] = gain.asDiagonal() * sums[part] + bias.lazyProduct(total);
    } else {
      sums[part].rowwise() += total;
    }
  });
  if (!back) return products;
  for (int part = 1; part < threads; ++part) {
    sums[0] += sums[part];
    grams[0] += grams[part];
  }
  if (gram != nullptr) *gram = std::move(grams[0]);
  return sums[0];
}

Matrix Centered::apply(const MatrixRef& v, Matrix* gram) const {
  const bool single = shape_.single;
  const Arithmetic arithmetic = single ? Arithmetic::float32 : Arithmetic::float64;
  if (!shape_.sparse())
    return single ? multiply<float>(v, true, gram) : multiply<double>(v, true, gram);
  if (gram != nullptr) {
    // One panel at a time would not give the products between panels, and all at once may be large.
    if (real(shape_.length) * real(v.cols()) > 4 * shape_.entries)
      return multiply<double>(v, true, gram);
    const Matrix middle = times(v);
    *gram = product(mat(middle).t(), mat(middle));
    return side_ == Side::features ? sparse().transposed_times(middle, arithmetic)
                                   : sparse().times(middle, arithmetic);
  }
  return side_ == Side::features ? sparse().apply(v, arithmetic)
                                 : sparse().apply_transposed(v, arithmetic);
}

Matrix Centered::times(const MatrixRef& v) const {
  const bool single = shape_.single;
  const Arithmetic arithmetic = single ? Arithmetic::float32 : Arithmetic::float64;
  if (!shape_.sparse())
    return single ? multiply<float>(v, false, nullptr) : multiply<double>(v, false, nullptr);
  return side_ == Side::features ? sparse().times(v, arithmetic)
                                 : sparse().transposed_times(v, arithmetic);
}

Matrix Centered::cross() const {
  if (shape_.cross_is_tiled()) {
    return cross_product(source_, frame_, side_,
                         shape_.single ? Precision::single : Precision::full);
  }
  if (side_ == Side::features) return sparse().cross();
  require_square(size());
  return apply(Matrix::Identity(size(), size()));
}

// Each thread stacks tiles under its triangle and factors again; then the triangles are stacked.
Matrix Centered::triangle() const {
  const Index p = size();
  const Index step = std::max<Index>(4 * p, cached_rows(p));
  const auto parts = static_cast<int>(std::clamp<Index>(
      shape_.length / (2 * p), 1, threads_for(flop_seconds(4 * shape_.values() * real(p + 16)))));
  require_memory(real(p) * (real(parts) * real(std::min(step, shape_.length) + p) + 6 * real(p)),
                 "the SVD of the data. Use svd_solver='auto'");
  const TypedFrame<double> frame(frame_);
  const auto factor = [](Matrix& stack, Index rows) {
    kernels().triangularize(mat(stack).middle_rows(0, rows));
  };
  Matrix triangles(parts * p, p);
  for_parts(shape_.length, parts, [&](Index part, Range lines) {
    TileReader<double> reader(source_, frame);
    Matrix stack = Matrix::Zero(lines.size > step ? p + step : std::max(p, lines.size), p);
    Index filled = 0;
    for_tiles(lines, step, [&](Range piece) {
      const Mat<double> fresh = mat(stack).middle_rows(filled, piece.size);
      for_pieces({0, piece.size}, 128, [&](Range some) {
        const Range taken{piece.begin + some.begin, some.size};
        const Mat<double> into = fresh.middle_rows(some.begin, some.size);
        side_ == Side::features ? reader.read(taken, {0, p}, into)
                                : reader.read({0, p}, taken, into.t());
      });
      factor(stack, filled + piece.size);
      filled = p;
    });
    triangles.middleRows(part * p, p) = stack.topRows(p);
  });
  if (parts > 1) factor(triangles, parts * p);
  return triangles.topRows(p);
}

}  // namespace eigenpca::detail
