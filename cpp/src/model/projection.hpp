#pragma once

#include <atomic>

#include "base/parallel.hpp"
#include "data/frame.hpp"
#include "eigenpca/model.hpp"

namespace eigenpca::detail {

struct Projection;

/// What only dense rows need. It is as large as the model.
struct DenseProjection {
  DenseProjection(const Model& model, const Projection& projection);

  /// That of `policy`.
  template <class T>
  const TypedFrame<T>& frame() const {
    if constexpr (std::is_same_v<T, float>) {
      return frame32;
    } else {
      return frame64;
    }
  }

  Missing policy;
  TypedFrame<double> frame64;
  TypedFrame<float> frame32;  ///< This and the next are there only if allows_float(false).
  std::vector<float> components32;
  bool near_origin = false;  ///< As in Frame.
};

/// What a Model needs at hand to read new rows, worked out once so that transform need not
/// allocate.
struct Projection {
  /// `fresh` components come from a solver; any others are checked.
  explicit Projection(const Model& model, bool fresh = false);
  Projection(const Projection&) = delete;
  Projection& operator=(const Projection&) = delete;
  ~Projection() { delete dense_.load(); }

  /// Reads rows as (clamp((x - mean) / scale, +-clip) - clipped_mean) / divisor, and empty features
  /// as zero. Gaps are filled under Missing::mean and Missing::zero, and otherwise read as NaN.
  Frame frame(const Model& model, Missing policy) const {
    return frame(model, policy, {0, model.n_features});
  }
  Frame frame(const Model& model, Missing policy, Range features) const;

  /// A very wide model, whose rows are usually sparse, works it out at the first call.
  const DenseProjection& dense(const Model& model) const;

  /// Float is enough for float data only if it neither overflows nor, once whitened, shows.
  bool allows_float(bool whiten) const { return whiten ? float_whitens : float_suffices; }

  double divisor;         ///< A power of two that keeps differences and sums from overflowing.
  bool moderate = false;  ///< No scale or deviation is beyond the reach of float.
  bool float_suffices = false;
  bool float_whitens = false;
  bool orthonormal = true;
  Array plain;  ///< For each component, the factor that turns its product with a row into a score,
  Array whitening;  ///< and into a whitened score.

 private:
  void judge_components(const Model& model, bool fresh);

  /// Owned. It is set without a lock, which a fork could leave held.
  mutable std::atomic<const DenseProjection*> dense_{nullptr};
};

inline bool fills_gaps(Missing policy) {
  return policy == Missing::mean || policy == Missing::zero;
}

/// Whether Projection::frame is the same for both policies.
inline bool fills_alike(Missing a, Missing b) {
  return a == b || !(fills_gaps(a) || fills_gaps(b));
}

/// The components, as a kernel's k x d matrix.
template <class T>
Mat<T> components_of(const Model& model) {
  const T* data = nullptr;
  if constexpr (std::is_same_v<T, float>) {
    data = model.projection->dense(model).components32.data();
  } else {
    data = model.components.data();
  }
  return {const_cast<T*>(data), model.n_components, model.n_features, model.n_features, true};
}

inline Eigen::Map<const Array> array_of(const std::vector<double>& values) {
  return {values.data(), static_cast<Index>(values.size())};
}

/// Refuses data that is not `expected` columns wide.
void check_width(Index cols, Index expected);

/// Refuses an output that is not rows x cols.
void check_output(const OutputView& out, Index rows, Index cols);

/// Asks for huge pages. NumPy does so itself; a C++ caller's allocator does not.
void prepare_to_fill(const OutputView& out);

/// Calls use(block, its first row, its rows of `out`) for the rows of `x`, in memory or in blocks.
/// Refuses an `out` that is not `cols` wide, or has other rows than x.
void for_rows_of(const DataView& x, const OutputView& out, Index cols,
                 FunctionRef<void(const DataView&, Index, const OutputView&)> use);

}  // namespace eigenpca::detail
