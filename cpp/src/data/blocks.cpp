#include "eigenpca/blocks.hpp"

#include "base/errors.hpp"
#include "base/parallel.hpp"

namespace eigenpca {
namespace {

using detail::refuse;
using Visit = std::function<void(const DataView&, Index)>;

constexpr const char* advice = ". Data must keep its shape while it is read.";

/// Reads a cut whose blocks are `across` wide and add up to `along`, which may be unknown.
Index read_cut(const DataView& x, bool by_rows, const Visit& visit) {
  const char* lines = by_rows ? " rows" : " columns";
  const Index along = by_rows ? x.rows() : x.cols();
  const Index across = by_rows ? x.cols() : x.rows();
  const Blocks::Cut& cut = by_rows ? x.blocks->by_rows : x.blocks->by_columns;
  if (!cut.read) refuse("This needs the data in blocks of", lines, ". Give a callback for them.");
  Index done = 0;
  cut.read([&](DataView block) {
    const Index count = by_rows ? block.rows() : block.cols();
    if (count == 0) return;
    if (block.blocks != nullptr) refuse("A block must be in memory. Pass a dense or sparse view.");
    if ((by_rows ? block.cols() : block.rows()) != across) {
      refuse("The block after ", done, lines, " has shape (", block.rows(), ", ", block.cols(),
             "), but X has ", across, by_rows ? " columns" : " rows", advice);
    }
    if (along != Blocks::unknown && done + count > along)
      refuse("X had ", along, lines, ", and now has more", advice);
    block.names = by_rows ? x.names : nullptr;
    {
      const detail::HoldProgress hold;  // a block's own share is not that of the pass
      visit(block, done);
    }
    done += count;
    detail::checkpoint(along > 0 ? static_cast<double>(done) / static_cast<double>(along) : -1);
  });
  if (along != Blocks::unknown && done != along)
    refuse("X had ", along, lines, ", and now has ", done, advice);
  return done;
}

}  // namespace

Index for_row_blocks(const DataView& x, const Visit& visit) {
  if (x.blocks != nullptr) return read_cut(x, true, visit);
  visit(x, 0);
  return x.rows();
}

void for_column_blocks(const DataView& x, const Visit& visit) {
  if (x.blocks == nullptr) return visit(x, 0);
  read_cut(x, false, visit);
}

}  // namespace eigenpca
