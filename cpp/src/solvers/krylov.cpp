#include "solvers/krylov.hpp"

#include "base/memory.hpp"
#include "kernels/algebra.hpp"
#include "solvers/direct.hpp"

namespace eigenpca::detail {

Krylov::Krylov(const Operator& op, const Matrix& locked, Index width, const Matrix& start)
    : op_(op),
      locked_(locked.cols()),
      width_(std::min(width, op.size() - locked_)),
      next_(width_),
      basis_(op.size(), locked_ + next_) {
  Random random(static_cast<std::uint64_t>(locked_));
  if (locked_ > 0) basis_.leftCols(locked_) = locked;
  basis_.rightCols(next_) = start.size() > 0 ? start : random_matrix(op.size(), next_, random);
  orthonormalize(basis_.rightCols(next_), basis_.leftCols(locked_));
}

void Krylov::extend() {
  const Index order = op_.size();
  const Index width = next_;
  const Index end = locked_ + size_ + width;
  if (projection_.rows() < size_ + width) {
    const Index room = std::min(order - locked_, std::max(2 * size_, 16 * width));
    const Index cols = std::min(order, locked_ + room + width);
    require_memory(2 * real(order) * real(cols), "a Lanczos basis. Ask for fewer components");
    basis_.conservativeResize(order, cols);
    projection_.conservativeResizeLike(Matrix::Zero(room, room));
  }
  Matrix image = op_.apply(basis_.middleCols(end - width, width));
  // Rounding along the locked vectors can dwarf all the rest, and one projection leaves some of it.
  for (int twice = 0; twice < 2 && locked_ > 0; ++twice)
    project_out(image, basis_.leftCols(locked_));
  const Index recent = size_ + width - coupled_;
  projection_.block(size_, coupled_, width, recent) =
      project_out(image, basis_.middleCols(locked_ + coupled_, recent)).transpose();
  const auto own = projection_.block(size_, size_, width, width);
  rounding_.conservativeResize(size_ + width);
  rounding_.tail(width) = (own - own.transpose()).rowwise().norm() / std::sqrt(real(2 * width));
  coupled_ = size_;
  size_ += width;
  next_ = std::min(width, order - end);
  auto block = basis_.middleCols(end, next_);
  block = image.leftCols(next_);
  // Done apart, the step against the whole basis is well conditioned and needs one round only.
  orthonormalize(block);
  orthonormalize(block, basis_.leftCols(end));
  coupling_ = product(mat(block).t(), mat(image));
}

Spectrum Krylov::ritz(const Request& request) const {
  return leading_eigenpairs(projection_.topLeftCorner(size_, size_), request, false);
}

Vector Krylov::residuals(const Matrix& coordinates) const {
  return product(mat(coupling_), mat(coordinates.bottomRows(coupling_.cols()))).colwise().norm();
}

Vector Krylov::rounding(const MatrixRef& coordinates) const {
  return coordinates.cwiseAbs2().transpose().lazyProduct(rounding_);
}

Matrix Krylov::vectors(const MatrixRef& coordinates) const {
  Matrix result(op_.size(), locked_ + coordinates.cols());
  result.leftCols(locked_) = basis_.leftCols(locked_);
  multiply(mat(result.rightCols(coordinates.cols())), mat(basis_.middleCols(locked_, size_)),
           mat(coordinates), Update::set);
  return result;
}

void Krylov::restart(const Spectrum& ritz, Index keep) {
  basis_.leftCols(locked_ + keep) = vectors(ritz.vectors.leftCols(keep));
  basis_.middleCols(locked_ + keep, next_) = basis_.middleCols(locked_ + size_, next_).eval();
  rounding_ = rounding(ritz.vectors.leftCols(keep));
  projection_.setZero();
  projection_.diagonal().head(keep) = ritz.values.head(keep);
  size_ = keep;
  coupled_ = 0;
}

}  // namespace eigenpca::detail
