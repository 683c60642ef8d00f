#include "passes/job.hpp"

#include <numeric>
#include <utility>

#include "base/errors.hpp"
#include "data/gaps.hpp"
#include "data/tsqr.hpp"
#include "stats/gap_moments.hpp"
#include "stats/scaling.hpp"

namespace eigenpca::detail {
namespace {

using Kind = Job::Kind;

void add(Matrix& total, Matrix next) {
  if (total.size() == 0) {
    total = std::move(next);
  } else if (next.size() > 0) {
    total += next;
  }
}

/// Brings a Gram matrix to a smaller unit.
void shrink_unit(Tally& tally, double unit) {
  if (tally.unit > unit) {
    const double square = std::pow(unit / tally.unit, 2);
    tally.cross.matrix *= square;
    tally.cross.noise.variance *= square;
  }
  if (tally.unit == 0 || tally.unit > unit) tally.unit = unit;
}

Frame weighted(Frame frame, const Source& source, double factor = 1) {
  factor *= std::sqrt(source.heaviest());
  frame.gain *= factor;
  frame.bias *= factor;
  frame.near_origin = frame.near_origin && !source.weighted();
  return frame;
}

/// A block of whole columns has its own means and scales, so its share of the Gram matrix need not
/// wait for another pass.
void add_gram(Tally& total, const Source& source, const Scaling& scaling,
              const Summation& summation) {
  if (scaling.max_rank <= 0) return;
  shrink_unit(total, scaling.unit);
  const Frame frame = weighted(scaling.frame(), source, total.unit / scaling.unit);
  CenteredBlock(source, frame).add_cross(total.cross, Side::samples, summation);
}

/// The place, among the kept columns, of those that a block holds.
Range kept_among(const Centring& centring, Range held) {
  if (!centring.kept) return held;
  const auto place = [&](Index column) -> Index {
    return std::lower_bound(centring.kept->begin(), centring.kept->end(), column) -
           centring.kept->begin();
  };
  return {place(held.begin), place(held.end()) - place(held.begin)};
}

Source select_kept(const Source& all, const Centring& centring, Range columns, Index first_column) {
  if (columns.size == all.cols() || columns.size == 0) return all;
  auto own = std::make_shared<std::vector<Index>>(centring.kept->begin() + columns.begin,
                                                  centring.kept->begin() + columns.end());
  for (Index& column : *own) column -= first_column;
  return all.select(std::move(own));
}

Frame slice(const Frame& frame, Range columns) {
  if (columns.size == frame.unit.size()) return frame;
  std::vector<Index> own(columns.size);
  std::iota(own.begin(), own.end(), columns.begin);
  return frame.select(own);
}

Source open(const DataView& data, WeightView weights, Place place, const Job& job,
            std::vector<double>& decayed) {
  const bool by_rows = job.cut == Side::features;
  const Index first = std::max<Index>(place.first, 0);
  const Index first_row = by_rows ? first : 0;
  Source source(data, weights, job.options->missing_values, first_row);
  if (!std::isinf(job.options->halflife)) {
    decayed = decayed_weights(weights, {first_row, data.rows()}, job.rows, job.options->halflife);
    source = Source(data, {decayed.data(), data.rows()}, job.options->missing_values, first_row);
  }
  source.set_origin(first_row, by_rows ? 0 : first);
  return source;
}

}  // namespace

void check_weight_count(WeightView weights, Index rows) {
  if (weights.data != nullptr && weights.size != rows) {
    refuse("sample_weight has ", weights.size, " entries, but X has ", rows,
           " rows. Give one weight for each row.");
  }
}

WeightView weights_of_block(WeightView weights, Range rows) {
  if (weights.data == nullptr) return {};
  if (rows.end() > weights.size) {
    refuse("sample_weight has ", weights.size,
           " entries, but X has more rows. Give one weight for each row.");
  }
  return {weights.data + rows.begin, rows.size};
}

std::vector<double> decayed_weights(WeightView weights, Range part, Index rows, double halflife) {
  check_weight_count(weights, part.size);
  std::vector<double> decayed(part.size);
  for (Index i = 0; i < part.size; ++i) {
    const double age = real(rows - 1 - (part.begin + i));
    decayed[i] = (weights.data != nullptr ? weights.data[i] : 1) * std::exp2(-age / halflife);
  }
  return decayed;
}

void Tally::merge(Tally next, const Job& job) {
  lines += next.lines;
  if (job.kind == Kind::measure_stream) {
    add_to_stream_sums(measured, std::move(next.measured), job.options->missing);
  } else if (job.cut == Side::samples) {
    measured.append(std::move(next.measured));
  } else {
    measured.merge(std::move(next.measured), job.options->missing);
  }
  if (next.unit > 0) {
    shrink_unit(*this, next.unit);
    shrink_unit(next, unit);
  }
  add(cross.matrix, std::move(next.cross.matrix));
  cross.noise.merge(next.cross.noise);
  add(gram, std::move(next.gram));
  if (next.matrix.size() == 0) return;
  if (job.kind == Kind::triangle) {
    matrix = merge_triangles(matrix, std::move(next.matrix));
  } else if (job.kind == Kind::times && job.side == job.cut && matrix.size() > 0) {
    matrix.conservativeResize(matrix.rows() + next.matrix.rows(), Eigen::NoChange);
    matrix.bottomRows(next.matrix.rows()) = next.matrix;
  } else {
    add(matrix, std::move(next.matrix));
  }
}

Block::Block(const DataView& data, WeightView weights, Place place, const Job& job)
    : source_(open(data, weights, place, job, weights_)), place_(place) {}

Block::View::View(const Source& all, Index first_column, std::shared_ptr<const Centring> how)
    : centring(std::move(how)),
      columns(kept_among(*centring, {first_column, all.cols()})),
      source(select_kept(all, *centring, columns, first_column)),
      frame(weighted(slice(centring->frame, columns), all)),
      block(source, frame) {}

Summation Block::summation(const Job& job) const {
  Summation own = job.summation;
  own.seed = static_cast<std::uint64_t>(place_.number);
  return own;
}

void Block::add_to(Tally& total, const Job& job) {
  total.lines += job.cut == Side::features ? source_.rows() : source_.cols();
  if (!job.centring) return measure_into(total, job);
  if (job.centring->drops_rows && !std::exchange(dropped_rows_, true))
    source_.keep_rows(complete_rows(source_, job.centring->empty));
  if (!view_ || view_->centring != job.centring)
    view_ = std::make_unique<View>(source_, first_column(job), job.centring);
  if (view_->columns.size > 0) multiply_into(total, job);
}

void Block::measure_into(Tally& total, const Job& job) {
  const Missing missing = job.options->missing;
  Tally own;
  if (job.kind == Kind::measure_stream) {
    own.measured = measure_for_stream(source_, missing);
  } else {
    const bool gave_up_scatter =
        total.measured.moments.cols() > 0 && total.measured.moments.scatter.size() == 0;
    const bool with_scatter =
        job.kind == Kind::measure_cross && job.side == Side::features && !gave_up_scatter;
    own.measured =
        measure(source_, missing, with_scatter ? std::optional(summation(job)) : std::nullopt);
  }
  dropped_rows_ = true;
  if (job.kind == Kind::measure_cross && job.side == Side::samples &&
      own.measured.moments.weight >= 2)
    add_gram(total, source_,
             Scaling(own.measured, *job.options, source_.storage(), first_column(job)),
             summation(job));
  total.merge(std::move(own), job);
}

void Block::multiply_into(Tally& total, const Job& job) {
  const CenteredBlock& block = view_->block;
  Tally own;
  if (job.kind == Kind::cross) return block.add_cross(total.cross, job.side, summation(job));
  if (job.kind == Kind::measure_through) {
    own.measured.moments = measure_through(view_->source, view_->frame);
  } else if (job.kind == Kind::triangle) {
    own.matrix = tsqr({view_->source, view_->frame, job.side});
  } else if (job.kind == Kind::times) {
    const Range rows = job.side == job.cut ? Range{0, job.vectors.rows()} : view_->columns;
    own.matrix =
        block.times(job.side, job.vectors.middleRows(rows.begin, rows.size), job.precision);
  } else {
    own.matrix = block.apply(job.side, job.vectors, job.precision,
                             job.kind == Kind::apply_with_gram ? &own.gram : nullptr);
  }
  total.merge(std::move(own), job);
}

}  // namespace eigenpca::detail
