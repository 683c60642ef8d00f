// Data that is not in memory, and can be read again: on disk, or spread over several machines.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "eigenpca/options.hpp"
#include "eigenpca/view.hpp"

namespace eigenpca {

/// An n x d matrix that is handed out in blocks of whole rows, or of whole columns. Give either cut
/// or both. Rows suit tall data and columns suit wide data, where they save many passes.
struct Blocks {
  static constexpr Index unknown = -1;

  /// Takes one block, dense or sparse, which need not outlive the call. Empty blocks are skipped.
  using Visit = std::function<void(const DataView& block)>;

  struct Cut {
    /// Calls `visit` for each block in order, on the caller's thread. Blocks of some megabytes are
    /// quickest. An exception that it throws ends the fit and is passed on.
    std::function<void(const Visit& visit)> read;
    /// For blocks that live elsewhere: runs run_job on each, and joins what that returns, in order,
    /// with merge_results. If it is set, a fit uses it in place of `read`.
    std::function<std::string(const std::string& job)> reduce;

    explicit operator bool() const { return read || reduce; }
  };

  /// It may be unknown unless there is a cut by columns, or `reduce` meets a half-life.
  Index rows = unknown;
  Index cols = 0;
  Type type = Type::float64;  ///< That of the blocks.
  bool sparse = false;
  Index entries = unknown;  ///< How many values sparse data stores; it guides the choice of solver.
  Cut by_rows;
  Cut by_columns;
};

/// Where a block lies in its cut.
struct Place {
  Index number = 0;  ///< How many blocks come before it.
  Index first = 0;   ///< Its first row or column. Blocks::unknown will do if Blocks::rows is.
};

/// One block's share of a pass, for Blocks::Cut::reduce. `weights` are those of the block's own
/// rows. Of `options`, it uses `n_jobs`. The bytes suit this version of the library alone.
std::string run_job(std::string_view job, const DataView& block, Place place, WeightView weights,
                    const Options& options);

/// The share of several consecutive blocks, from theirs. An empty string is that of an empty block.
std::string merge_results(std::string_view job, const std::vector<std::string_view>& results);

/// A view of data in blocks, for Estimator::fit. `blocks` must outlive it.
inline DataView view_of(const Blocks& blocks, const std::vector<std::string>* names = nullptr) {
  return {{nullptr, blocks.type, blocks.rows, blocks.cols}, nullptr, names, &blocks};
}

/// Calls visit(block, its first row) for the rows of `x` in order, and returns their number. Data
/// in memory is one block. Refuses blocks that do not add up to the shape that was declared.
Index for_row_blocks(const DataView& x, const std::function<void(const DataView&, Index)>& visit);

/// The same for Blocks::by_columns, with each block's first column.
void for_column_blocks(const DataView& x, const std::function<void(const DataView&, Index)>& visit);

}  // namespace eigenpca
