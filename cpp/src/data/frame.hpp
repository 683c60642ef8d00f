#pragma once

#include "base/numbers.hpp"
#include "kernels/table.hpp"

namespace eigenpca::detail {

/// What is done to each column as it is read; see Affine. `unit` is a power of two and `shift` is
/// close to the mean, so x * unit - shift neither overflows nor rounds. `fill` may be empty.
struct Frame {
  Array unit, shift, gain, bias, fill;
  /// Rows are not much longer than they would be centred, so a product loses little if the mean is
  /// taken off after it. That saves copying them into tiles.
  bool near_origin = false;

  /// Reads values as they are.
  static Frame identity(Index cols) {
    return {Array::Ones(cols), Array::Zero(cols), Array::Ones(cols), Array::Zero(cols), {}};
  }
};

/// The test for Frame::near_origin, given each column's mean and deviation in a common unit.
template <class Means, class Deviations>
bool is_near_origin(const Means& means, const Deviations& deviations) {
  return means.square().sum() < 4 * deviations.square().sum();
}

/// A Frame in the precision of the tiles. What rounding takes from the shift goes into the bias.
template <class T>
class TypedFrame {
 public:
  TypedFrame() = default;
  explicit TypedFrame(const Frame& frame)
      : table_(frame.unit.size(), 5), fills_(frame.fill.size() > 0) {
    for (Index j = 0; j < table_.rows(); ++j) {
      const auto shift = static_cast<T>(frame.shift[j]);
      const double lost = frame.shift[j] - shift;
      table_(j, 0) = static_cast<T>(frame.unit[j]);
      table_(j, 1) = shift;
      table_(j, 2) = static_cast<T>(frame.gain[j]);
      table_(j, 3) = static_cast<T>(frame.bias[j] - lost * frame.gain[j]);
      table_(j, 4) = static_cast<T>(fills_ ? frame.fill[j] + lost : 0);
    }
  }

  Affine<T> affine() const {
    return {&table_(0, 0), &table_(0, 1), &table_(0, 2), &table_(0, 3),
            fills_ ? &table_(0, 4) : nullptr};
  }

 private:
  Eigen::Array<T, Eigen::Dynamic, 5> table_;
  bool fills_ = false;
};

}  // namespace eigenpca::detail
