#pragma once

#include <optional>

#include "solvers/spectrum.hpp"

namespace eigenpca::detail {

/// The eigenpairs that `request` wants of a symmetric matrix of order 3 or more, whose lower
/// triangle is read: by tridiagonal reduction, bisection and inverse iteration. Nothing if that
/// fails, or if so many values are repeated that finding all the pairs is quicker.
std::optional<Spectrum> subset(const MatrixRef& a, const Request& request);

}  // namespace eigenpca::detail
