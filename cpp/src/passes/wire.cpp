#include "passes/wire.hpp"

#include <cstring>

#include "base/errors.hpp"

namespace eigenpca::detail {
namespace {

/// Raise it whenever a field below changes, so that machines with different releases notice.
constexpr std::uint64_t signature = 0x01'4a'4f'42'41'43'50'45;

// The fields are copied as they lie in memory, through move(address, bytes).
struct Packer {
  static constexpr bool reads = false;
  std::string bytes;
  void move(const void* data, Index size) {
    if (size > 0) bytes.append(static_cast<const char*>(data), size);
  }
};

struct Unpacker {
  static constexpr bool reads = true;
  std::string_view bytes;
  void require(bool holds) const {
    if (!holds)
      refuse("A message of a fit is damaged. Run one release of eigenpca on every machine.");
  }
  void move(void* data, Index size) {
    require(size <= static_cast<Index>(bytes.size()));
    if (size > 0) std::memcpy(data, bytes.data(), size);
    bytes.remove_prefix(size);
  }
};

template <class Wire, class... Fields>
void plain(Wire& wire, Fields&... fields) {
  (wire.move(&fields, sizeof fields), ...);
}

template <class Wire>
Index count(Wire& wire, Index size) {
  plain(wire, size);
  if constexpr (Wire::reads)
    wire.require(size >= 0 && size <= static_cast<Index>(wire.bytes.size()));
  return size;
}

template <class Wire, class List>
void list(Wire& wire, List& values) {
  const Index size = count(wire, static_cast<Index>(values.size()));
  if constexpr (Wire::reads) values.resize(size);
  wire.move(values.data(), size * Index{sizeof(*values.data())});
}

template <class Wire, class M>
void matrix(Wire& wire, M& m, bool lower_triangle = false) {
  const Index cols = count(wire, m.size() > 0 ? m.cols() : 0);
  const Index rows = count(wire, m.size() > 0 ? m.rows() : 0);
  if constexpr (Wire::reads) m.setZero(rows, cols);
  for (Index j = 0; j < cols; ++j) {
    const Index first = lower_triangle ? std::min(j, rows - 1) : 0;
    wire.move(&m(first, j), (rows - first) * Index{sizeof(double)});
  }
}

template <class Wire>
void sign(Wire& wire) {
  std::uint64_t found = signature;
  plain(wire, found);
  if constexpr (Wire::reads) wire.require(found == signature);
}

template <class Wire, class T>
void visit_tally(Wire& wire, T& t) {
  auto& m = t.measured.moments;
  sign(wire);
  plain(wire, t.lines, t.unit, m.weight, m.rows, t.measured.census.missing, m.noise.relative,
        t.cross.noise.relative);
  for (auto* values : {&m.unit, &m.shift, &m.offset, &m.squares, &t.measured.census.observed}) {
    list(wire, *values);
  }
  for (auto* triangle : {&m.scatter, &t.cross.matrix, &t.gram}) matrix(wire, *triangle, true);
  for (auto* table : {&m.noise.variance, &t.cross.noise.variance}) matrix(wire, *table);
  matrix(wire, t.matrix);
}

/// A Job that owns all that it points to.
struct SentJob {
  Job job;
  Options options;
  bool is_centred = false;
  Centring centring;
  std::vector<Index> kept;
};

/// What merging needs comes first, and ends with the options.
template <class Wire>
void visit_head(Wire& wire, SentJob& sent) {
  Job& job = sent.job;
  Summation& sum = job.summation;
  Options& o = sent.options;
  sign(wire);
  plain(wire, job.kind, job.side, job.cut, job.rows, job.precision.arithmetic, job.precision.strict,
        sum.arithmetic, sum.final, sum.corrected, sum.then, sum.length, sent.is_centred);
  plain(wire, o.center, o.standardize.rule, o.missing, o.missing_values, o.halflife);
  job.options = &o;
}

template <class Wire>
void visit_rest(Wire& wire, SentJob& sent) {
  Frame& f = sent.centring.frame;
  list(wire, sent.options.standardize.divisors);
  plain(wire, sent.centring.drops_rows, f.near_origin);
  for (Array* values : {&f.unit, &f.shift, &f.gain, &f.bias, &f.fill, &f.low, &f.high})
    list(wire, *values);
  list(wire, sent.kept);
  list(wire, sent.centring.empty);
  matrix(wire, sent.job.vectors);
}

std::string encode(const Tally& tally) {
  Packer wire;
  visit_tally(wire, tally);
  return std::move(wire.bytes);
}

}  // namespace

std::string encode(const Job& job) {
  SentJob sent{job, *job.options, job.centring != nullptr, {}, {}};
  if (job.centring) sent.centring = *job.centring;
  if (sent.centring.kept) sent.kept = *sent.centring.kept;
  Packer wire;
  visit_head(wire, sent);
  visit_rest(wire, sent);
  return std::move(wire.bytes);
}

Tally decode_tally(std::string_view bytes) {
  Tally tally;
  Unpacker wire{bytes};
  if (!bytes.empty()) visit_tally(wire, tally);
  return tally;
}

}  // namespace eigenpca::detail

namespace eigenpca {

using namespace detail;

std::string run_job(std::string_view job, const DataView& block, Place place, WeightView weights,
                    const Options& options) {
  if (block.rows() == 0 || block.cols() == 0) return {};
  const Call call(options);
  SentJob sent;
  Unpacker wire{job};
  visit_head(wire, sent);
  visit_rest(wire, sent);
  if (!sent.kept.empty())
    sent.centring.kept = std::make_shared<std::vector<Index>>(std::move(sent.kept));
  if (sent.is_centred) sent.job.centring = std::make_shared<Centring>(std::move(sent.centring));
  Tally tally;
  Block(block, weights, place, sent.job).add_to(tally, sent.job);
  return encode(tally);
}

std::string merge_results(std::string_view job, const std::vector<std::string_view>& results) {
  SentJob sent;
  Unpacker wire{job};
  visit_head(wire, sent);
  Tally total;
  for (const std::string_view result : results) total.merge(decode_tally(result), sent.job);
  return encode(total);
}

}  // namespace eigenpca
