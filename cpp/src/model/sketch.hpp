// For streams too wide for a d x d scatter: a few rows S whose S'S is close to it.
#pragma once

#include "solvers/spectrum.hpp"
#include "stats/measure.hpp"
#include "stats/scaling.hpp"

namespace eigenpca::detail {

/// Column moments, with the leading directions of the centred rows in place of a scatter.
struct Summary {
  Measured sums;
  Matrix sketch;  ///< S', d x rank, in the input's units. Empty if there is a scatter.

  /// Multiplies the weight of every row by `factor`, from 0 to 1.
  void reweigh(double factor) {
    sums.reweigh(factor);
    sketch *= std::sqrt(factor);
  }
};

/// How many directions a sketch keeps, given the rows of its first batch.
Index sketch_capacity(const Options& options, Index cols, Index rows);

/// Adds `other` to `total`, keeping at most `capacity` directions.
void merge_sketches(Summary& total, const Summary& other, Missing missing, Index capacity);

/// Adds rows to `total`, a bounded number at a time. If it throws, only some have been added.
void add_to_sketch(Summary& total, Source source, Missing missing, Index capacity);

/// The leading eigenpairs that the sketch gives. Its residual bounds what the sketch has lost.
Spectrum sketch_spectrum(const Matrix& sketch, const Scaling& scaling);

}  // namespace eigenpca::detail
