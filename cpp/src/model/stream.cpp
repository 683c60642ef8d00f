#include "model/stream.hpp"

#include "base/errors.hpp"
#include "data/gaps.hpp"
#include "kernels/algebra.hpp"
#include "model/fit.hpp"
#include "stats/gap_moments.hpp"

namespace eigenpca::detail {
namespace {

/// Batches of up to so many rows are held, until so many have come together.
constexpr Index most_held_batch = 64;
constexpr Index most_held_rows = 256;
/// A young stream holds more, since its rows are smaller than their scatter: up to 64 MiB.
constexpr Index most_held_values = Index{1} << 23;
/// Every integer up to this is a double.
constexpr double exact_integers = 0x1p53;
/// From this width on, a batch is added without a scatter of its own, which would take 32 MiB.
constexpr Index least_columns_in_place = 2048;

}  // namespace

Stream::Stream(Index width, Options chosen)
    : options(std::move(chosen)),
      kind(width > most_exact_columns ? Kind::sketch : Kind::scatter),
      cols(width) {}

void Stream::add(const DataView& x, WeightView weights) {
  x.blocks != nullptr ? add_blocks(x, weights) : add_batch(x, weights);
}

void Stream::add_batch(const DataView& x, WeightView weights) {
  const Source source(x, weights, options.missing_values);
  const Storage joint = storage_with(source.storage());
  if (kind == Kind::sketch && capacity == 0)
    capacity = sketch_capacity(options, cols, source.rows());
  if (!hold(source)) {
    flush();
    std::vector<double> decayed;
    if (!std::isinf(options.halflife))
      decayed = decayed_weights(weights, x.rows(), options.halflife);
    absorb(decayed.empty() ? source
                           : Source(x, {decayed.data(), x.rows()}, options.missing_values));
  }
  storage = joint;
}

// The blocks go into a stream of their own, so that a read that fails midway changes nothing.
void Stream::add_blocks(const DataView& x, WeightView weights) {
  Stream part(cols, options);
  part.capacity = capacity;
  if (x.blocks->by_rows.reduce && kind == Kind::scatter) {
    Tally tally = open_passes(x, weights, options)
                      ->run({Job::Kind::measure_stream, Side::features, Side::features, &options});
    part.summary.sums = std::move(tally.measured);
    part.length = tally.lines;
    part.storage = storage_of(x.type());
  } else {
    check_weight_count(weights, for_row_blocks(x, [&](const DataView& block, Index first) {
                         try {
                           part.add_batch(block, weights_of_block(weights, {first, block.rows()}));
                         } catch (const std::invalid_argument& error) {
                           if (first == 0) throw;
                           refuse("In the block that begins at row ", first, ": ", error.what());
                         }
                       }));
  }
  if (blank()) {
    *this = std::move(part);
  } else {
    merge(std::move(part));
  }
}

bool Stream::hold(const Source& source) {
  const Index rows = source.rows();
  const bool young =
      kind == Kind::scatter && summary.sums.moments.weight == 0 && source.sparse() == nullptr;
  const Index young_room = young ? std::min(cols / 2, most_held_values / cols) : 0;
  if (rows > std::max(most_held_batch, young_room)) return false;
  check_values(source, {0, rows}, options.missing != Missing::error);
  Matrix values(cols, rows);
  source.read({0, rows}, {0, cols}, TypedFrame<double>(Frame::identity(cols)).affine(),
              mat(values).t());
  if (!source.single() && (values.array().abs() >= exact_integers).any()) return false;
  const Index room = std::max(most_held_rows, young_room);
  if (static_cast<Index>(held_weights_.size()) + rows > room) flush();
  held_weights_.reserve(room);
  held_values_.insert(held_values_.end(), values.data(), values.data() + values.size());
  const double* weights = source.weights({0, rows}).data;
  for (Index i = 0; i < rows; ++i) held_weights_.push_back(weights != nullptr ? weights[i] : 1);
  return true;
}

Source Stream::held_rows(std::vector<double>& weights,
                         const std::vector<std::string>* names) const {
  const auto rows = static_cast<Index>(held_weights_.size());
  weights = decayed_weights({held_weights_.data(), rows}, rows, options.halflife);
  const bool plain = std::all_of(weights.begin(), weights.end(), [](double w) { return w == 1; });
  const Mat<double> values{const_cast<double*>(held_values_.data()), rows, cols, cols, true};
  return Source(DataView{view_of(values), nullptr, names},
                {plain ? nullptr : weights.data(), rows});
}

void Stream::flush() {
  if (!holds_rows()) return;
  std::vector<double> weights;
  absorb(held_rows(weights));
  held_values_ = {};
  held_weights_ = {};
}

void Stream::absorb(Source source) {
  begin_stage("reading");
  if (kind == Kind::sketch) {
    Summary next = summary;
    next.reweigh(decay(source.rows()));
    add_to_sketch(next, source, options.missing, capacity);
    summary = std::move(next);
  } else if (!absorb_in_place(source)) {
    Measured batch = measure_for_stream(source, options.missing);
    summary.reweigh(decay(source.rows()));
    add_to_stream_sums(summary.sums, std::move(batch), options.missing);
  }
  length += source.rows();
}

/// Adds a batch's product straight to the scatter. That cannot be undone, so the batch is checked
/// first, and is short enough to go without checkpoints.
bool Stream::absorb_in_place(Source& source) {
  Moments& total = summary.sums.moments;
  const double factor = decay(source.rows());
  if (cols < least_columns_in_place || 2 * source.rows() > cols || source.sparse() != nullptr ||
      is_byte(source.type()) || summary.sums.census.missing > 0 || total.weight * factor == 0) {
    return false;
  }
  Source checked = source;
  Measured batch = measure(checked, options.missing);
  if (batch.census.missing > 0) return false;
  const Call uninterrupted(options.n_jobs);
  summary.reweigh(factor);
  total.share_units(batch.moments);
  const Frame frame = centring_frame(batch.moments, std::sqrt(source.heaviest()));
  summary.sums.merge(std::move(batch), options.missing);
  add_exact_product(total.scatter, source, frame);
  return true;
}

void Stream::merge(Stream other) {
  if (other.blank()) return;
  const Storage joint = storage_with(other.storage);
  other.flush();
  flush();
  if (kind == Kind::sketch) {
    const Index room = capacity > 0 ? capacity : other.capacity;
    Summary next = summary;
    next.reweigh(decay(other.length));
    merge_sketches(next, other.summary, options.missing, room);
    summary = std::move(next);
    capacity = room;
  } else {
    summary.reweigh(decay(other.length));
    add_to_stream_sums(summary.sums, std::move(other.summary.sums), options.missing);
  }
  length += other.length;
  storage = joint;
}

double Stream::weight() const {
  const Measured& sums = summary.sums;
  if (!holds_rows()) return sums.moments.weight;
  std::vector<double> weights;
  Source held = held_rows(weights);
  const double earlier = sums.moments.weight * decay(held.rows());
  if (options.missing != Missing::drop) return earlier + held.total_weight();
  const Census census = measure(held, Missing::drop).census;
  if (!has_sums()) return held.total_weight();
  return (sums.census.leaves_out(census) ? 0 : earlier) +
         (census.leaves_out(sums.census) ? 0 : held.total_weight());
}

}  // namespace eigenpca::detail
