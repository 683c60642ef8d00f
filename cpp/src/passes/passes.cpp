#include "passes/passes.hpp"

#include "base/errors.hpp"
#include "data/gaps.hpp"
#include "passes/wire.hpp"
#include "stats/measure.hpp"

namespace eigenpca::detail {
namespace {

/// Storage is taken to be slow, so that it is read once even if more passes would save arithmetic.
constexpr double stored_bytes_per_second = 200e6;
constexpr double seconds_per_remote_pass = 0.1;
/// Remote data is taken to have a few blocks, and one more for each so many bytes. Each sends half
/// of a symmetric result, in doubles.
constexpr double least_blocks = 4;
constexpr double block_bytes = 128e6;
/// Guesses for data that does not say: an iterable is taken to be long, and sparse data sparse.
constexpr Index guessed_rows = Index{1} << 20;
constexpr double guessed_density = 0.05;

Layout layout_of(const Source& source, Storage storage) {
  Layout layout{source.rows(), source.cols(), source.type(), storage, source.sparse() != nullptr};
  if (layout.sparse) layout.entries = source.sparse()->entries();
  layout.plain_bytes = is_byte(source.type()) && !source.weighted() && !source.marks_gaps();
  layout.weight = source.total_weight();
  layout.used_rows = source.used_rows();
  return layout;
}

Layout layout_of(const Blocks& blocks) {
  if (blocks.cols <= 0 || blocks.rows == 0)
    refuse("X is empty: it has 0 ", blocks.cols <= 0 ? "feature(s)" : "sample(s)",
           " while a minimum of 1 is required. Pass samples in rows and features in columns.");
  if (!blocks.by_rows && !(blocks.by_columns && blocks.rows != Blocks::unknown))
    refuse("The blocks have no cut that can be read. Set by_rows, or by_columns and rows.");
  return {blocks.rows,
          blocks.cols,
          blocks.type,
          storage_of(blocks.type),
          blocks.sparse,
          blocks.entries,
          static_cast<bool>(blocks.by_rows),
          blocks.by_columns && blocks.rows != Blocks::unknown,
          false,
          blocks.by_rows.reduce || blocks.by_columns.reduce};
}

class MemoryPasses final : public Passes {
 public:
  MemoryPasses(const DataView& x, WeightView weights, const Job& opening)
      : Passes({}), block_(x, weights, {}, opening) {
    layout = layout_of(block_.source(), block_.source().storage());
  }
  MemoryPasses(Source source, Storage storage)
      : Passes(layout_of(source, storage)), block_(std::move(source), {}) {}

  const Source* in_memory() const override { return &block_.source(); }

 private:
  Tally tally(const Job& job) override {
    Tally total;
    block_.add_to(total, job);
    return total;
  }

  Block block_;
};

class BlockPasses final : public Passes {
 public:
  BlockPasses(const DataView& x, WeightView weights, const Options& options)
      : Passes(layout_of(*x.blocks)), x_(x), weights_(weights) {
    const bool weighted = weights.data != nullptr || !std::isinf(options.halflife);
    layout.plain_bytes = is_byte(layout.type) && !weighted && std::isnan(options.missing_values);
    // A row's weight depends on how many follow it.
    if (layout.rows == Blocks::unknown && !std::isinf(options.halflife))
      layout.rows = for_row_blocks(x_, [](const DataView&, Index) {});
    if (layout.rows != Blocks::unknown) check_weight_count(weights, layout.rows);
    if (options.missing == Missing::drop && layout.by_rows) layout.by_columns = false;
    if (options.missing == Missing::drop && !layout.by_rows) drop_incomplete_rows(options);
  }

 private:
  Tally tally(const Job& job) override {
    const Blocks::Cut& cut = job.cut == Side::features ? x_.blocks->by_rows : x_.blocks->by_columns;
    if (cut.reduce && kept_weights_.empty()) return decode_tally(cut.reduce(encode(job)));
    Tally total;
    Index number = 0;
    x_.dense.rows = layout.rows;
    if (job.cut == Side::samples) {
      for_column_blocks(x_, [&](const DataView& block, Index first) {
        Block(block, weights_, {number++, first}, job).add_to(total, job);
      });
      return total;
    }
    const Index rows = for_row_blocks(x_, [&](const DataView& block, Index first) {
      Block(block, weights_of_block(weights_, {first, block.rows()}), {number++, first}, job)
          .add_to(total, job);
    });
    check_weight_count(weights_, rows);
    return total;
  }

  /// A block of columns cannot tell that a row has a gap in another, so one pass finds them first.
  void drop_incomplete_rows(const Options& options) {
    kept_weights_.assign(layout.rows, 1);
    if (weights_.data != nullptr) std::copy_n(weights_.data, layout.rows, kept_weights_.begin());
    for_column_blocks(x_, [&](const DataView& block, Index) {
      Source source(block, weights_, options.missing_values);
      measure(source, Missing::drop);  // which takes the weight off incomplete rows
      for (Index i = 0; i < layout.rows; ++i) {
        if (source.weight(i) == 0) kept_weights_[i] = 0;
      }
    });
    weights_ = {kept_weights_.data(), layout.rows};
  }

  DataView x_;
  WeightView weights_;
  std::vector<double> kept_weights_;
};

}  // namespace

Storage storage_of(Type type) {
  return is_single(type)         ? Storage::single
         : type == Type::float64 ? Storage::full
                                 : Storage::integer;
}

Shape Layout::shape() const {
  Shape shape{rows != Blocks::unknown ? rows : guessed_rows, cols};
  if (sparse)
    shape.entries = entries != Blocks::unknown ? real(entries) : guessed_density * shape.values();
  if (in_memory) return shape;
  const double value_bytes = is_byte(type) ? 1 : is_single(type) ? 4 : 8;
  const double bytes = sparse ? shape.entries * (value_bytes + 4) : shape.values() * value_bytes;
  shape.fetch_seconds = bytes / stored_bytes_per_second + (remote ? seconds_per_remote_pass : 0);
  if (remote)
    shape.send_seconds =
        (least_blocks + bytes / block_bytes) * (sizeof(double) / 2.0) / stored_bytes_per_second;
  return shape;
}

Tally Passes::run(Job job) {
  job.rows = layout.rows;
  job.summation.length = job.side == Side::features ? layout.rows : layout.cols;
  Tally total = tally(job);
  const bool by_rows = job.cut == Side::features;
  if (by_rows && layout.rows == Blocks::unknown) layout.rows = total.lines;
  const Index expected = by_rows ? layout.rows : layout.cols;
  if (total.lines != expected) {
    refuse("X had ", expected, by_rows ? " rows" : " columns", ", and now has ", total.lines,
           ". Data must keep its shape while it is read.");
  }
  // A bad value reaches the last column of any product or triangle.
  const auto last = total.matrix.rightCols(std::min<Index>(total.matrix.cols(), 1));
  if (!last.allFinite() || !total.cross.matrix.diagonal().allFinite())
    refuse("X changed while it was read: it now holds NaN or infinity. Fit a lasting copy.");
  return total;
}

std::unique_ptr<Passes> open_passes(const DataView& x, WeightView weights, const Options& options) {
  if (x.blocks != nullptr) return std::make_unique<BlockPasses>(x, weights, options);
  const Job opening{Job::Kind::measure, Side::features, Side::features, &options, x.rows()};
  return std::make_unique<MemoryPasses>(x, weights, opening);
}

std::unique_ptr<Passes> open_passes(Source source, Storage storage) {
  return std::make_unique<MemoryPasses>(std::move(source), storage);
}

}  // namespace eigenpca::detail
