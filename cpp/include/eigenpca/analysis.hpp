// What analysts derive from a fitted model, on plain views. Most callers use it through
// eigenpca::PCA (pca.hpp).
#pragma once

#include <string>
#include <vector>

#include "eigenpca/estimator.hpp"

namespace eigenpca {

struct Calibration {
  double alpha = 0.01;  ///< The share of new normal rows that should pass each limit.
  Index folds = 5;      ///< How many contiguous blocks are left out in turn.
};

/// Sets Model::limits. `x`, `weights` and `options` are those of the fit, with the rows in time
/// order. It costs one fit for each fold, and no other thread may refit the estimator meanwhile.
void calibrate(Estimator& estimator, const DataView& x, WeightView weights, const Options& options,
               Calibration calibration = {});

/// Rotated loadings, largest variance first, each with its largest entry positive.
struct Rotation {
  std::vector<double> loadings;  ///< k rows of d.
  std::vector<double> variance;  ///< k: the sum of each row's squares.
  std::vector<double> matrix;    ///< k x k by rows; whitened scores times it are the rotated ones.
};

/// Kaiser's varimax rotation. Components that hold only rounding are not turned.
Rotation varimax(const Model& model, const Options& options);

enum class FeatureTable : std::uint8_t {
  loadings,
  correlation,  ///< Of the feature with the scores.
  cos2,         ///< Its square: the share of the feature's variance that the component holds.
  contribution  ///< The feature's part of the component, in percent.
};

/// Throws std::invalid_argument with the valid choices.
FeatureTable parse_feature_table(const std::string& name);

/// k rows of d. `options` are those of the model's fit.
std::vector<double> feature_table(const Model& model, FeatureTable kind, const Options& options);

}  // namespace eigenpca
