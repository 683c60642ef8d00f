// One pass over the data: what each block does, and how the blocks' results add up. It is the same
// for data in memory, which is one block, for blocks from a callback, and for blocks elsewhere.
#pragma once

#include <memory>

#include "data/centered_block.hpp"
#include "eigenpca/blocks.hpp"
#include "stats/measured.hpp"

namespace eigenpca::detail {

/// How every pass after the first reads the data.
struct Centring {
  Frame frame;  ///< For the columns that are kept, and for a heaviest weight of 1.
  std::shared_ptr<const std::vector<Index>> kept;  ///< Those columns, ascending; null for all.
  bool drops_rows = false;                         ///< Rows with gaps are left out,
  std::vector<Index> empty;                        ///< unless those are all in these columns.
};

struct Job {
  enum class Kind : std::uint8_t {
    measure,          ///< the moments, without a scatter
    measure_cross,    ///< with a scatter, or on the samples side with the scaled Gram matrix
    measure_stream,   ///< the sums of a stream: see gap_moments.hpp
    measure_through,  ///< the moments as centring->frame fills and limits the values
    cross,            ///< A'A
    triangle,         ///< the R of A = QR
    times,            ///< A * vectors
    apply,            ///< A' * A * vectors
    apply_with_gram,  ///< and (A * vectors)' * (A * vectors)
  };
  Kind kind = Kind::measure;
  Side side = Side::features;
  /// Blocks hold whole rows of A for this side. Only Kind::times allows it to differ from `side`.
  Side cut = Side::features;
  /// Its center, standardize, missing, missing_values and halflife are used.
  const Options* options = nullptr;
  Index rows = Blocks::unknown;  ///< Of all the data.
  Summation summation = {};
  Precision precision = {};
  std::shared_ptr<const Centring> centring = {};
  Matrix vectors = {};
};

/// What some consecutive blocks have given.
struct Tally {
  Index lines = 0;  ///< Their rows, or columns.
  Measured measured;
  Cross cross;
  double unit = 0;  ///< Scaling::unit for a Gram matrix from Kind::measure_cross; 0 before any.
  Matrix matrix;    ///< A product, or a triangle.
  Matrix gram;

  /// Adds the blocks that follow.
  void merge(Tally next, const Job& job);
};

/// A block, ready for any job. One thread may use it at a time.
class Block {
 public:
  /// `weights` are those of the block's own rows.
  Block(const DataView& data, WeightView weights, Place place, const Job& job);
  Block(Source source, Place place) : source_(std::move(source)), place_(place) {}

  void add_to(Tally& total, const Job& job);
  const Source& source() const { return source_; }

 private:
  /// The part of a Centring that applies to this block.
  struct View {
    View(const Source& all, Index first_column, std::shared_ptr<const Centring> how);
    std::shared_ptr<const Centring> centring;
    Range columns;  ///< Its place among those that are kept.
    Source source;
    Frame frame;
    CenteredBlock block;
  };

  void measure_into(Tally& total, const Job& job);
  void multiply_into(Tally& total, const Job& job);
  Index first_column(const Job& job) const { return job.cut == Side::samples ? place_.first : 0; }
  Summation summation(const Job& job) const;

  std::vector<double> weights_;  // with a half-life
  Source source_;
  Place place_;
  bool dropped_rows_ = false;
  std::unique_ptr<View> view_;  // kept for as long as the jobs share a Centring
};

/// Refuses weights that are not one for each row.
void check_weight_count(WeightView weights, Index rows);
/// The weights of some rows. Refuses too few.
WeightView weights_of_block(WeightView weights, Range rows);

/// `weights` (or ones) for a `part` of all `rows`, each halved for every
/// `halflife` rows that follow it. Refuses weights of another number.
std::vector<double> decayed_weights(WeightView weights, Range part, Index rows, double halflife);

}  // namespace eigenpca::detail
