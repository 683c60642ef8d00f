// A fitted model, on plain views. Most callers use it through eigenpca::PCA (pca.hpp).
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "eigenpca/options.hpp"
#include "eigenpca/view.hpp"

namespace eigenpca {

namespace detail {
struct Projection;
}

struct FitReport {
  Solver solver = Solver::automatic;  ///< The one that gave the result.
  bool exact = true;                  ///< The accuracy bound is met.
  Index rank = 0;                     ///< How many of the components hold more than rounding noise.
  double residual = 0;      ///< The largest |C v - lambda v| / lambda_1, measured or estimated.
  std::vector<Index> tied;  ///< Components whose direction the data does not determine.
  std::vector<Index> constant_features;
  std::vector<Index> empty_features;  ///< Those with nothing observed, which are left out.
  Index n_missing = 0;
  bool converged = true;  ///< False if Missing::iterative stopped before it settled.
};

/// The values that Hotelling's T-squared and Q of a normal row seldom pass.
struct Limits {
  double t2 = 0;
  double q = 0;
};

/// What a row's score can be summed up as.
enum class RowMeasure : std::uint8_t {
  log_likelihood,
  reconstruction_error,
  hotelling_t2,
  q_residual
};

/// The scores of a row x are x * weights + offset.
struct AffineMap {
  std::vector<double> weights;  ///< d x k, column-major.
  std::vector<double> offset;   ///< k
};

/// With d features and k components. It never changes, so any number of threads may share it.
/// Of the options that its functions take, they use `whiten`, `missing`, `missing_values`, `n_jobs`
/// and `progress`. Data in blocks is read by rows. model_fields.hpp lists the fields.
struct Model {
  Index n_features = 0;
  Index n_components = 0;
  double n_samples = 0;  ///< The total weight of the rows.
  bool single = false;   ///< The data was float32 or float16.
  Missing missing = Missing::error;
  double ridge = 0;
  double missing_values = Options().missing_values;
  double clip = Options().clip;

  std::vector<double> components;                ///< k rows of d.
  std::vector<double> singular_values;           ///< k
  std::vector<double> deviations;                ///< k: the roots of the explained variances.
  std::vector<double> explained_variance_ratio;  ///< k
  std::vector<double> all_ratios;                ///< d, if Options::all_ratios was set.
  std::vector<double> later_ratios;  ///< Those just past the k kept, as far as the fit found them.
  std::vector<Index> null_components;  ///< Those that hold only rounding: k - rank of them.
  double noise_deviation = 0;          ///< In each direction that the components leave out.

  std::vector<double> mean;                ///< d
  std::vector<double> mean_low;            ///< d: what rounding took from the mean.
  std::vector<double> scale;               ///< d
  std::vector<double> fill;                ///< d: what stands in for a gap, less the mean.
  std::vector<double> feature_deviations;  ///< d: dividing by n_samples, in the input's units.
  /// d, if `clip` is finite: the mean of the centred, scaled and clipped values.
  std::vector<double> clipped_mean;

  std::vector<std::uint8_t> inliers;  ///< n, after a robust fit: 1 for each row that was used.
  std::optional<Limits> limits;       ///< After calibration.
  FitReport report;
  std::shared_ptr<const detail::Projection> projection;  ///< Derived from the fields above.

  /// n x d to n x k. Unless `may_allocate`, dense data goes through a workspace that each thread
  /// allocates once, if gaps are filled as in the fit and not iteratively. It is a bit slower.
  void transform(const DataView& x, OutputView scores, const Options& options,
                 bool may_allocate = true) const;
  /// n x k to n x d.
  void inverse_transform(const DataView& scores, OutputView x, const Options& options) const;
  /// n x d to n x 1.
  void measure_rows(RowMeasure measure, const DataView& x, OutputView out,
                    const Options& options) const;
  /// n x d to n x d: how much of `statistic`, which is Q or T-squared, goes away if that feature
  /// alone is corrected.
  void contributions(RowMeasure statistic, const DataView& x, OutputView out,
                     const Options& options) const;
  /// n x d to n x d: each gap gets its expected value, given the rest of its row, whatever
  /// `options.missing` is. Gaps in empty features are NaN.
  void impute(const DataView& x, OutputView filled, const Options& options) const;
  /// The d x d covariance of the probabilistic model, or its inverse, in the input's units. The
  /// rows and columns of empty features are zero.
  std::vector<double> covariance(bool inverse, const Options& options) const;
  /// What transform does to a row without gaps. Refuses a model that clips.
  AffineMap affine(const Options& options) const;

  /// The model with only these components, in this order. The others' variance joins the noise, and
  /// there are no limits.
  Model select(const std::vector<Index>& kept) const;
  /// The same for the first k: the model that a fit with k components would have given.
  Model truncate(Index k) const;
};

}  // namespace eigenpca
