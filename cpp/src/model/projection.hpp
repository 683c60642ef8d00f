#pragma once

#include "base/parallel.hpp"
#include "data/frame.hpp"
#include "eigenpca/model.hpp"

namespace eigenpca::detail {

/// What a Model needs at hand to read new rows, worked out once so that transform need not
/// allocate.
struct Projection {
  /// `fresh` components come from a solver; any others are checked.
  explicit Projection(const Model& model, bool fresh = false);

  /// Reads rows as (clamp((x - mean) / scale, +-clip) - clipped_mean) / divisor, and empty features
  /// as zero. Gaps are filled under Missing::mean and Missing::zero, and otherwise read as NaN.
  Frame frame(const Model& model, Missing policy) const {
    return frame(model, policy, {0, model.n_features});
  }
  Frame frame(const Model& model, Missing policy, Range features) const;

  /// That of `prepared_policy`. The float one is there only if allows_float(false).
  template <class T>
  const TypedFrame<T>& prepared_frame() const {
    if constexpr (std::is_same_v<T, float>) {
      return frame32;
    } else {
      return frame64;
    }
  }

  /// Float is enough for float data only if it neither overflows nor, once whitened, shows.
  bool allows_float(bool whiten) const { return whiten ? float_whitens : !components32.empty(); }

  double divisor;  ///< A power of two that keeps differences and sums from overflowing.
  Missing prepared_policy;
  TypedFrame<double> frame64;
  TypedFrame<float> frame32;
  std::vector<float> components32;
  bool float_whitens = false;
  bool orthonormal = true;
  bool near_origin = false;  ///< As in Frame.
  Array plain;  ///< For each component, the factor that turns its product with a row into a score,
  Array whitening;  ///< and into a whitened score.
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
    data = model.projection->components32.data();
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

/// Calls use(block, its first row, its rows of `out`) for the rows of `x`, in memory or in blocks.
/// Refuses an `out` that is not `cols` wide, or has other rows than x.
void for_rows_of(const DataView& x, const OutputView& out, Index cols,
                 FunctionRef<void(const DataView&, Index, const OutputView&)> use);

}  // namespace eigenpca::detail
