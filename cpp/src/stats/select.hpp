#pragma once

#include <memory>

#include "eigenpca/view.hpp"

namespace eigenpca::detail {

/// Order statistics in linear time, of n > 0 values that hold no NaN. The values are not changed.
/// It keeps its working memory between calls, so each thread needs its own.
class Selector {
 public:
  struct Pair {
    double value;  ///< The value of that rank, counted from 0.
    double next;   ///< The one after it, or infinity.
  };
  Pair at_rank(const double* values, Index n, Index rank);

  /// Interpolates linearly between ranks, as numpy.quantile does.
  double quantile(const double* values, Index n, double share);

  template <class Values>
  double median(const Values& values) {
    return quantile(values.data(), static_cast<Index>(values.size()), 0.5);
  }

 private:
  std::unique_ptr<double[]> memory_;
  Index capacity_ = 0;
};

}  // namespace eigenpca::detail
