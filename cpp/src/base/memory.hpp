#pragma once

#include "base/numbers.hpp"

namespace eigenpca::detail {

/// The most bytes that this process could hold: physical memory, or a lower resource limit.
double memory_limit();

/// Throws a std::bad_alloc that explains itself if `count` doubles cannot fit. The kernel would
/// grant such a request and kill the process later, when the pages are touched.
void require_memory(double count, const char* purpose);

/// Filling fresh memory in small pages takes longer than most products, so this asks for huge ones.
void prepare_to_fill(void* data, Index bytes);

/// A matrix whose cells are about to be written, all of them.
Matrix large_matrix(Index rows, Index cols);

/// Room to form and decompose a matrix of this order.
void require_square(Index order);

/// Room for `count` components of `cols` features.
void require_components(Index count, Index cols);

}  // namespace eigenpca::detail
