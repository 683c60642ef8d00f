// The index arrays of a SparseView, and the way to put them in order.
#pragma once

#include <memory>

#include "base/errors.hpp"
#include "eigenpca/view.hpp"

namespace eigenpca::detail {

/// Calls use(the indices, as a pointer to their own type).
template <class Use>
auto with_indices(const IndexView& indices, const Use& use) {
  return indices.wide ? use(static_cast<const std::int64_t*>(indices.data))
                      : use(static_cast<const std::int32_t*>(indices.data));
}

inline Index index_at(const IndexView& indices, Index i) {
  return with_indices(indices, [i](const auto* values) -> Index { return values[i]; });
}

template <class... Parts>
[[noreturn]] void refuse_inconsistent(const Parts&... parts) {
  refuse("The sparse matrix is inconsistent: ", parts..., ". Build it again from its entries.");
}

/// Points `x` at a copy of its first `entries` entries, as sorted CSR, and returns the copy's
/// owner. Duplicates are added, or for booleans OR-ed. Refuses indices outside the shape.
std::shared_ptr<const void> replace_by_sorted_copy(SparseView& x, Index entries);

}  // namespace eigenpca::detail
