// Chooses the number of factors for data with gaps, and runs the EM algorithm to its end.
#pragma once

#include "stats/factor_em.hpp"

namespace eigenpca::detail {

struct FactorFit {
  Factors factors;
  double log_likelihood = 0;
  bool converged = false;
};

/// The most factors that the data can support, and that time and memory allow.
Index most_factors(const Incomplete& data);

/// `start` holds rough loadings, strongest first: one row of d for each factor that may be tried.
/// It has converged when a round moves no loading, mean or noise deviation by over `tolerance`.
FactorFit fit_factors(const Incomplete& data, const Matrix& start, double tolerance);

}  // namespace eigenpca::detail
