// The dense product behind transform and inverse_transform, made tile by tile.
#pragma once

#include "base/function_ref.hpp"
#include "data/source.hpp"

namespace eigenpca::detail {

/// out = (affine(x) * weights) * diag(factor) + 1 * offset'
template <class T>
struct Mapping {
  Affine<T> affine;
  Mat<T> weights;  ///< One row for each column of x.
  const double* factor;
  const double* offset;  ///< May be null.
  bool near_origin;      ///< As in Frame.
};

/// Maps the rows of `x`. Rows whose product is not finite are passed to `inspect`, perhaps with
/// others and on any thread. Unless `may_allocate`, a thread allocates at its first call only.
template <class T>
void map_rows(const Source& x, const Mapping<T>& mapping, const OutputView& out, bool may_allocate,
              FunctionRef<void(Range)> inspect);

}  // namespace eigenpca::detail
