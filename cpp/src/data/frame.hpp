#pragma once

#include <vector>

#include "base/numbers.hpp"
#include "kernels/table.hpp"

namespace eigenpca::detail {

/// What is done to each column as it is read; see Affine. `unit` is a power of two and `shift` is
/// close to the mean, so x * unit - shift neither overflows nor rounds. `fill` may be empty, and
/// so may the limits `low` and `high`, together.
struct Frame {
  Array unit, shift, gain, bias, fill;
  Array low = {}, high = {};
  /// Rows are not much longer than they would be centred, so a product loses little if the mean is
  /// taken off after it. That saves copying them into tiles.
  bool near_origin = false;

  /// Whether it neither fills nor clips.
  bool is_linear() const { return fill.size() == 0 && low.size() == 0; }

  /// The frame of some of the columns.
  Frame select(const std::vector<Index>& columns) const {
    const auto pick = [&](const Array& all) { return all.size() > 0 ? Array(all(columns)) : all; };
    return {pick(unit), pick(shift), pick(gain), pick(bias),
            pick(fill), pick(low),   pick(high), near_origin};
  }

  /// Reads values as they are.
  static Frame identity(Index cols) {
    return {Array::Ones(cols), Array::Zero(cols), Array::Ones(cols), Array::Zero(cols), {}};
  }
};

/// A Frame as it stands, which must outlive the result.
inline Affine<double> affine_of(const Frame& f) {
  const auto given = [](const Array& values) {
    return values.size() > 0 ? values.data() : nullptr;
  };
  return {given(f.unit), given(f.shift), given(f.gain), given(f.bias),
          given(f.fill), given(f.low),   given(f.high)};
}

/// A linear Frame as Z = X * diag(gain) + 1 * bias', so that products can use X where it lies.
struct Folded {
  Vector gain, bias;
};

template <class T>
Folded fold(const Affine<T>& f, Index cols) {
  const auto of = [cols](const T* values) {
    return Values<T>::Map(values, cols).template cast<double>();
  };
  return {of(f.unit) * of(f.gain), of(f.bias) - of(f.shift) * of(f.gain)};
}

inline Folded fold(const Frame& frame) { return fold(affine_of(frame), frame.unit.size()); }

/// The test for Frame::near_origin, given each column's mean and deviation in a common unit.
template <class Means, class Deviations>
bool is_near_origin(const Means& means, const Deviations& deviations) {
  return means.square().sum() < 4 * deviations.square().sum();
}

/// A Frame in the precision of the tiles. What rounding takes from the shift stays in y, so the
/// fill and the limits move with it, and the bias takes it off.
template <class T>
class TypedFrame {
 public:
  TypedFrame() = default;
  explicit TypedFrame(const Frame& frame)
      : fills_(frame.fill.size() > 0),
        clips_(frame.low.size() > 0),
        table_(frame.unit.size(), clips_   ? 7
                                  : fills_ ? 5
                                           : 4) {
    const auto set = [this](Index c, const auto& values) {
      table_.col(c) = values.template cast<T>();
    };
    set(0, frame.unit);
    set(1, frame.shift);
    set(2, frame.gain);
    const auto lost = frame.shift - table_.col(1).template cast<double>();
    set(3, frame.bias - lost * frame.gain);
    if (fills_) set(4, frame.fill + lost);
    if (clips_) set(5, frame.low + lost);
    if (clips_) set(6, frame.high + lost);
  }

  /// The same, for a `frame` that outlives the result. In double it is not copied.
  static TypedFrame borrow(const Frame& frame) {
    if constexpr (!std::is_same_v<T, double>) return TypedFrame(frame);
    TypedFrame typed;
    typed.borrowed_ = &frame;
    return typed;
  }

  Affine<T> affine() const {
    if constexpr (std::is_same_v<T, double>) {
      if (borrowed_ != nullptr) return affine_of(*borrowed_);
    }
    const auto column = [this](Index c, bool given = true) {
      return given ? &table_(0, c) : nullptr;
    };
    return {column(0),         column(1),         column(2),        column(3),
            column(4, fills_), column(5, clips_), column(6, clips_)};
  }

 private:
  const Frame* borrowed_ = nullptr;
  bool fills_ = false;
  bool clips_ = false;
  Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic> table_;
};

}  // namespace eigenpca::detail
