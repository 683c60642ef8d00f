#pragma once

#include "data/frame.hpp"
#include "eigenpca/model.hpp"

namespace eigenpca::detail {

/// What a Model needs at hand to read new rows, worked out once so that transform need not
/// allocate.
struct Projection {
  /// `fresh` components come from a solver; any others are checked.
  explicit Projection(const Model& model, bool fresh = false);

  /// Reads rows as (x - mean) / scale / divisor.
  Frame frame(const Model& model) const;
  Frame frame(const Model& model, Missing policy) const {
    Frame f = frame(model);
    if (policy != Missing::mean && policy != Missing::zero) f.fill = Array();
    return f;
  }

  /// Float is enough for float data only if it neither overflows nor, once whitened, shows.
  bool allows_float(bool whiten) const { return whiten ? float_whitens : !components32.empty(); }

  double divisor;  ///< A power of two that keeps differences and sums from overflowing.
  TypedFrame<double> frame64;
  TypedFrame<float> frame32;
  std::vector<float> components32;
  bool float_whitens = false;
  bool orthonormal = true;
  bool near_origin = false;  ///< As in Frame.
  Array plain;  ///< For each component, the factor that turns its product with a row into a score,
  Array whitening;  ///< and into a whitened score.
};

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

}  // namespace eigenpca::detail
