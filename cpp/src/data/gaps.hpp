// Finds gaps and infinity. Passes notice them for free, in their sums; these say where they are.
// The `ignored_columns` ascend, and may hold anything.
#pragma once

#include "data/source.hpp"

namespace eigenpca::detail {

/// Refuses the first infinity in `rows`, and the first gap unless `allow_gaps`.
void check_values(const Source& source, Range rows, bool allow_gaps,
                  const std::vector<Index>& ignored_columns = {});

/// For each row, 1 if all its values are there and finite.
std::vector<std::uint8_t> complete_rows(const Source& source,
                                        const std::vector<Index>& ignored_columns = {});

}  // namespace eigenpca::detail
