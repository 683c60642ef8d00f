// Fitting, streaming and saving, on plain views. Most callers use eigenpca::PCA (pca.hpp).
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "eigenpca/blocks.hpp"
#include "eigenpca/model.hpp"

namespace eigenpca {

namespace detail {
class Stream;
}

/// Thrown when a result is asked for before there is one.
struct NotFitted : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// What is known of the data so far: a Model, or the sums that one will be made from, or both.
/// Every function is thread-safe, and one that throws leaves the estimator as it was.
class Estimator {
 public:
  Estimator();
  Estimator(const Estimator& other);
  Estimator& operator=(const Estimator& other);
  ~Estimator();

  /// Forgets what was seen before.
  void fit(const DataView& x, WeightView weights, const Options& options);
  /// Adds rows. The decomposition waits until model() is called.
  void partial_fit(const DataView& x, WeightView weights, const Options& options);
  /// Adds the rows that `other` has seen.
  void merge(const Estimator& other, const Options& options);

  /// The result. If it is still to be computed, that uses the options of the last batch, with the
  /// threads and the progress callback of `call`.
  std::shared_ptr<const Model> model(const Options& call) const;

  /// Replaces the result by one that the caller has changed or written, and the names if there are
  /// any. Sums that were kept stay, so the next batch undoes this.
  void assign(Model model, const std::vector<std::string>& names = {});

  Index n_features() const;  ///< 0 before any data.
  double n_samples() const;
  std::vector<std::string> feature_names() const;
  /// Refuses data whose width, or whose names if both have them, differ from those seen.
  void check_columns(const DataView& x) const;

  /// Data that is spread over several machines and too wide for a d x d matrix takes three steps.
  /// 1. Each block is surveyed, and the estimators are merged.
  void survey(const DataView& block, WeightView weights, const Options& options);
  /// 2. Given the merged estimator, each block adds its share to a product of the covariance with
  ///    `width` vectors. Both arrays are d x width and column-major.
  void block_product(const DataView& block, WeightView weights, const double* in, Index width,
                     double* out, const Options& options) const;
  /// 3. The model is found from `product`, which sums block_product over the blocks.
  using Product = std::function<void(const double* in, Index width, double* out)>;
  void solve_from(const Product& product, const Options& options);

  /// What a model file holds beside the estimator.
  struct Label {
    Options options;
    std::string notes;  ///< Free text, which the Python package uses for its own parameters.
  };
  /// The bytes of a model file. A result that is still to be computed is left so.
  std::string encode(const Label& label) const;
  static Estimator decode(std::string_view bytes, Label& label);
  /// Writes the file atomically, with the result in it. Both throw std::system_error if the file
  /// cannot be written or read.
  void save(const std::string& path, const Label& label) const;
  static Estimator load(const std::string& path, Label& label);

 private:
  struct State {
    std::shared_ptr<const Model> model;
    std::shared_ptr<detail::Stream> stream;
    std::shared_ptr<const std::vector<std::string>> names;
    Index cols = 0;
  };
  State snapshot() const;
  void commit(State state) const;
  void update(const DataView& columns, const Options& options, bool diagonal,
              const std::function<void(detail::Stream&)>& change);

  mutable std::mutex reading_;            // held only to copy or replace the state
  mutable std::recursive_mutex writing_;  // held while the stream is in use
  mutable State state_;
};

}  // namespace eigenpca
