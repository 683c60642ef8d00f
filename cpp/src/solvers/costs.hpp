// Rough times of the solvers' steps, in seconds, on the threads of the current call. They choose
// between routes, and never bear on a result's accuracy. base/cost.hpp says where they come from.
#pragma once

#include "data/shape.hpp"
#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

/// Work that takes one core `seconds`.
double shared_seconds(double seconds);
/// A pass over the data whose arithmetic takes one core `seconds`.
double pass_seconds(const Shape& shape, double seconds);

/// All eigenpairs of a matrix of this order.
double full_eigen_seconds(Index order);
/// The same by graded_eigenpairs.
double graded_eigen_seconds(Index order);
/// Its leading `values` eigenvalues and `vectors` eigenvectors, by tridiagonal reduction.
double subset_eigen_seconds(Index order, Index values, Index vectors);
/// The quicker of a full and a subset solve.
double direct_eigen_seconds(Index order, const Request& request);

/// The product of that matrix with `width` vectors.
double matrix_apply_seconds(Index order, Index width);

/// The block that Lanczos uses for `count` vectors.
Index lanczos_width(Index count, Index least);
/// The vectors on which a cheap A'A is corrected, if `count` are wanted.
Index correction_width(Index count, Index order);
/// Making a block of `width` vectors orthogonal to `basis` others.
double orthogonalize_seconds(Index order, Index basis, Index width);
/// A whole Lanczos run on a decaying spectrum, given the time of one product.
double lanczos_seconds(Index order, const Request& request, Index width, double apply_seconds);

/// The leading eigenpairs of a matrix in memory, by whichever method is quickest.
double matrix_eigen_seconds(Index order, const Request& request);
/// Forming A'A and solving it. Infinite if it does not fit in memory.
double cross_route_seconds(const Shape& shape, double eigen_seconds);

}  // namespace eigenpca::detail
