#pragma once

#include "eigenpca/estimator.hpp"
#include "model/sketch.hpp"

namespace eigenpca::detail {

/// The rows seen so far, as sums that can be merged. A call that throws leaves it as it was.
class Stream {
 public:
  // Model files store these by number.
  enum class Kind : std::uint8_t {
    scatter,   ///< exact
    sketch,    ///< too wide for a scatter
    diagonal,  ///< column moments only; the data will be read again
  };
  static constexpr Index most_exact_columns = 8192;

  Stream() = default;
  Stream(Index width, const Options& chosen, bool diagonal);

  /// Refuses options that this stream cannot honour.
  void check(const Options& chosen) const;
  void add(const Source& source);
  void merge(Stream other);
  /// Moves the rows that are held back into the sums.
  void flush();

  double weight() const;
  std::shared_ptr<const Model> solve(const std::vector<std::string>* names);

  /// For Kind::diagonal; see Estimator::block_product and Estimator::solve_from.
  Matrix block_product(Source block, const MatrixRef& v) const;
  std::shared_ptr<const Model> solve_from(const Estimator::Product& product,
                                          const std::vector<std::string>* names) const;

  Options options;  ///< Those of the last batch, without the progress callback.
  Kind kind = Kind::scatter;
  Index cols = 0;
  Index capacity = 0;               ///< Of the sketch.
  Storage storage = Storage::full;  ///< That of every batch, if they agree.
  Summary summary;

 private:
  bool blank() const { return summary.sums.moments.cols() == 0 && held_weights_.empty(); }
  /// What `storage` becomes once rows of this kind are added.
  Storage storage_with(Storage added) const {
    return blank() || storage == added ? added : Storage::full;
  }
  void absorb(Source source);
  Source held(const std::vector<std::string>* names = nullptr) const;

  // Each update of the sums costs d^2 whatever its size, so small batches wait here, as doubles.
  std::vector<double> held_values_;
  std::vector<double> held_weights_;
};

}  // namespace eigenpca::detail
