#pragma once

#include "eigenpca/options.hpp"
#include "model/sketch.hpp"

namespace eigenpca::detail {

/// The rows seen so far, as sums that can be merged. A call that throws leaves it as it was.
/// stream_rules.hpp says which options it can honour, and stream_fit.hpp makes a model of it.
class Stream {
 public:
  // Model files store these by number.
  enum class Kind : std::uint8_t {
    scatter,  ///< exact
    sketch,   ///< too wide for a scatter
  };
  /// Their scatter takes 512 MiB.
  static constexpr Index most_exact_columns = 8192;

  Stream() = default;
  Stream(Index width, Options chosen);

  /// Adds rows that are in memory or in blocks.
  void add(const DataView& x, WeightView weights);
  /// Adds the rows of `other`, after its own.
  void merge(Stream other);
  /// Moves the rows that are held back into the sums.
  void flush();

  double weight() const;
  bool blank() const { return !has_sums() && !holds_rows(); }
  bool has_sums() const { return summary.sums.moments.cols() > 0; }
  bool holds_rows() const { return !held_weights_.empty(); }
  /// The rows that are held back. `weights` gets their weights, and must outlive the result.
  Source held_rows(std::vector<double>& weights,
                   const std::vector<std::string>* names = nullptr) const;

  Options options;  ///< Those of the last batch, without the progress callback.
  Kind kind = Kind::scatter;
  Index cols = 0;
  Index capacity = 0;               ///< Of the sketch.
  Index length = 0;                 ///< The rows in the sums, whatever their weight.
  Storage storage = Storage::full;  ///< That of every batch, if they agree.
  Summary summary;

 private:
  void add_batch(const DataView& x, WeightView weights);
  void add_blocks(const DataView& x, WeightView weights);
  bool hold(const Source& source);
  void absorb(Source source);
  bool absorb_in_place(Source& source);
  /// What `rows` more rows do to the weights of those before them.
  double decay(Index rows) const { return std::exp2(-real(rows) / options.halflife); }
  /// What `storage` becomes once rows of this kind are added.
  Storage storage_with(Storage added) const {
    return blank() || storage == added ? added : Storage::full;
  }

  // Each update of the sums costs d^2 whatever its size, so small batches wait here, as doubles.
  std::vector<double> held_values_;
  std::vector<double> held_weights_;
};

}  // namespace eigenpca::detail
