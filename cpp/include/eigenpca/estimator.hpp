// Fitting, streaming and saving, on plain views. Most callers use eigenpca::PCA (pca.hpp).
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "eigenpca/blocks.hpp"
#include "eigenpca/model.hpp"

namespace eigenpca {

namespace detail {
class ForkAwareMutex;
class Stream;
}  // namespace detail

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

  /// Forgets what was seen before. Here and below, `x` may be in blocks; see blocks.hpp.
  void fit(const DataView& x, WeightView weights, const Options& options);
  /// A fit that partial_fit can continue. `x` is read once, unless it is too wide for an exact
  /// stream; it is then fitted exactly, and a sketch is kept too if the options suit one.
  void start(const DataView& x, WeightView weights, const Options& options);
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
  void update(const DataView& columns, const Options& options,
              const std::function<void(detail::Stream&)>& change);

  std::unique_ptr<detail::ForkAwareMutex> writing_;  // held while the stream is in use
  mutable State state_;
};

}  // namespace eigenpca
