#include "data/sparse_sums.hpp"

#include "data/sparse_strip.hpp"

namespace eigenpca::detail {
namespace {

/// The totals of a column's entries, in one cache line. The three sums are long: see LongSums.
struct alignas(64) Entries {
  double sum[2] = {}, squares[2] = {}, weight[2] = {};  // high and low
  double peak = 0;
  Index count = 0;

  void add(double y, double w) {
    sum[1] += w * y;
    squares[1] += w * y * y;
    weight[1] += w;
    peak = std::max(peak, std::abs(y));
    // Half the usual interval: every later step of a fit rests on these sums.
    if (++count % (carry_interval / 2) != 0) return;
    carry(sum[0], sum[1]);
    carry(squares[0], squares[1]);
    carry(weight[0], weight[1]);
  }
};

/// One thread's totals. Only the columns that it meets take room, since hashed ones are mostly
/// empty.
class Tally {
 public:
  explicit Tally(Index cols) : slots_(cols, -1) {}

  Entries& of(Index col) {
    if (slots_[col] < 0) {
      slots_[col] = static_cast<std::int32_t>(entries_.size());
      entries_.emplace_back();
    }
    return entries_[slots_[col]];
  }
  const Entries* find(Index col) const {
    return slots_[col] < 0 ? nullptr : &entries_[slots_[col]];
  }

 private:
  std::vector<std::int32_t> slots_;
  std::vector<Entries> entries_;
};

/// Adds to column j `count` values of y, which weigh `weight` together.
void add_equal(const Totals& out, Index j, double y, Index count, double weight) {
  if (count == 0) return;
  if (std::isnan(y) && out.gaps != nullptr) {
    out.gaps[j] += real(count);
    return;
  }
  out.seen_weight[j] += weight;
  out.sum[j] += weight * y;
  out.squares[j] += weight * y * y;
  out.peak[j] = std::max(out.peak[j], std::abs(y));
}

/// What is left of the total weight once a column's entries are taken off keeps few digits if it is
/// under this share, as it is beside one heavy row.
constexpr double least_weight_left = 0x1p-4;

/// One pass, with the zeros of the `full` columns written out. Returns the other columns that need
/// it.
std::vector<Index> add_up(const Source& source, const Frame& frame, const std::vector<Index>& full,
                          const Totals& out) {
  const SparseMatrix& x = *source.sparse();
  const Affine<double> affine = affine_of(frame);
  const int threads = threads_for_totals(x);
  std::vector<Tally> values(threads, Tally(x.cols()));
  std::vector<Tally> gaps(out.gaps != nullptr ? threads : 0,
                          Tally(out.gaps != nullptr ? x.cols() : 0));
  parallel_for(threads, threads, [&](Index part) {
    Strip strip(x);
    strip.for_each(x.part(threads, part), {0, x.line_length()}, full, [&] {
      strip.decode();
      strip.complete(source, full);
      strip.centre(affine);
      strip.visit([&](Index row, Index col, double y) {
        const bool gap = std::isnan(y) && out.gaps != nullptr;
        (gap ? gaps : values)[part].of(col).add(gap ? 0 : y, source.weight(row));
      });
    });
  });
  const double total = source.total_weight() / source.heaviest();
  std::vector<Index> unsure;
  for (Index j = 0; j < x.cols(); ++j) {
    Index zeros = source.used_rows();
    double left = total;
    for (const std::vector<Tally>* tallies : {&values, &gaps}) {
      for (const Tally& tally : *tallies) {
        const Entries* entries = tally.find(j);
        if (entries == nullptr) continue;
        const double weight = entries->weight[0] + entries->weight[1];
        zeros -= entries->count;
        left -= weight;
        if (tallies == &gaps) out.gaps[j] += real(entries->count);
        if (tallies == &values) out.seen_weight[j] += weight;
        out.sum[j] += entries->sum[0] + entries->sum[1];
        out.squares[j] += entries->squares[0] + entries->squares[1];
        out.peak[j] = std::max(out.peak[j], entries->peak);
      }
    }
    add_equal(out, j, centred(affine, j, x.background()), zeros, std::max(left, 0.0));
    if (source.weighted() && zeros > 0 && left < least_weight_left * total) unsure.push_back(j);
  }
  return unsure;
}

}  // namespace

ColumnSums sum_sparse_columns(const Source& source, const Frame& frame, bool count_gaps) {
  ColumnSums sums(source.cols());
  const std::vector<Index> unsure = add_up(source, frame, {}, sums.from(0, count_gaps));
  if (unsure.empty()) return sums;
  sums = ColumnSums(source.cols());
  add_up(source, frame, unsure, sums.from(0, count_gaps));
  return sums;
}

}  // namespace eigenpca::detail
