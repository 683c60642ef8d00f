// Finds NaN and infinity. Passes notice them for free, in their sums; these say where they are.
#pragma once

#include "data/source.hpp"

namespace eigenpca::detail {

/// Refuses the first infinity in `rows`, and the first NaN unless `allow_nan`.
void check_values(const Source& source, Range rows, bool allow_nan);

/// For each row, 1 if it holds no NaN.
std::vector<std::uint8_t> complete_rows(const Source& source);

}  // namespace eigenpca::detail
