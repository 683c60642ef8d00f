#pragma once

#include <memory>

#include "passes/job.hpp"

namespace eigenpca::detail {

Storage storage_of(Type type);

/// What is known of the data before it is read.
struct Layout {
  Index rows = Blocks::unknown;  ///< Known after the first pass at the latest.
  Index cols = 0;
  Type type = Type::float64;
  Storage storage = Storage::full;
  bool sparse = false;
  Index entries = Blocks::unknown;
  bool by_rows = true;     ///< It can be cut into blocks of whole rows,
  bool by_columns = true;  ///< and of whole columns.
  bool in_memory = true;
  bool remote = false;
  bool plain_bytes = false;  ///< 8-bit integers with no weights or gaps, whose product is exact.
  /// The rows' total weight and how many have any, if that is known.
  std::optional<double> weight = {};
  Index used_rows = 0;
  /// How many components share most of the variance, if a sample has shown it.
  double effective_rank = 0;
  /// How many have any to speak of, if the sample has shown them to be few.
  std::optional<Index> low_rank = {};

  bool offers(Side cut) const { return cut == Side::features ? by_rows : by_columns; }
  /// That of the features side, in double, with guesses for what is unknown.
  Shape shape() const;
};

/// Data that can be read again: in memory, in blocks from a callback, or reduced elsewhere.
class Passes {
 public:
  explicit Passes(const Layout& known) : layout(known) {}
  Passes(const Passes&) = delete;
  Passes& operator=(const Passes&) = delete;
  virtual ~Passes() = default;

  /// One pass. Refuses data whose shape has changed since the last.
  Tally run(Job job);

  /// All the data, if it is in memory.
  virtual const Source* in_memory() const { return nullptr; }

  Layout layout;

 private:
  virtual Tally tally(const Job& job) = 0;
};

/// `x`, `weights` and `options` must outlive the result.
std::unique_ptr<Passes> open_passes(const DataView& x, WeightView weights, const Options& options);

/// The same for data that was opened already; `storage` is how its values first came.
std::unique_ptr<Passes> open_passes(Source source, Storage storage);

}  // namespace eigenpca::detail
