#include "model/stream_format.hpp"

#include "model/options.hpp"
#include "model/validate.hpp"

namespace eigenpca::detail {
namespace {

constexpr double largest = std::numeric_limits<double>::max();
constexpr Index most_rows = Index{1} << 60;

template <class Values>
void require_within(const Values& values, Index size, double low, double high) {
  require(values.size() == size && (values >= low && values <= high).all());
}

template <class Archive>
void visit_stream(Archive& file, Stream& s) {
  Moments& m = s.summary.sums.moments;
  Census& census = s.summary.sums.census;
  visit_options(file, s.options);
  file.choice(s.kind, Stream::Kind::sketch);
  file.choice(s.storage, Storage::integer);
  for (auto* value : {&s.cols, &s.capacity, &m.rows, &census.missing}) file.number(*value);
  if (file.version >= 2) file.number(s.length);
  file.number(m.weight);
  for (auto* values : {&m.unit, &m.shift, &m.offset, &m.squares, &census.observed})
    file.list(*values);
  const Index width = m.cols();
  Index side = m.scatter.cols();
  file.count(side, width * sizeof(double) / 2);
  if (side != 0 && side != width) damaged("the scatter does not match the features");
  if (Archive::reads) m.scatter.setZero(side, side);
  for (Index j = 0; j < side; ++j) file.block(&m.scatter(j, j), side - j);
  Index rank = s.summary.sketch.cols();
  file.count(rank, width * sizeof(double));
  if (Archive::reads) s.summary.sketch.resize(width, rank);
  file.block(s.summary.sketch.data(), width * rank);
}

void validate(const Stream& s) {
  const Moments& m = s.summary.sums.moments;
  const Census& census = s.summary.sums.census;
  const Index width = m.cols();
  const bool exact = s.kind == Stream::Kind::scatter;
  const bool sketched = s.kind == Stream::Kind::sketch;
  check_options(s.options);
  require(s.cols > 0 && s.cols <= width && s.options.missing != Missing::iterative);
  require(width == s.cols || (width == 2 * s.cols && s.options.missing == Missing::mean));
  require((exact || s.options.missing != Missing::mean) && m.scatter.cols() == (exact ? width : 0));
  require(s.capacity >= (sketched ? 1 : 0) && s.capacity <= (sketched ? s.cols : 0) &&
          s.summary.sketch.cols() <= s.capacity);
  require(m.weight >= 0 && m.weight < 1e130 && m.rows >= 0 && m.rows < most_rows &&
          (m.rows == 0) == (m.weight == 0));
  require(s.length >= 0 && s.length < most_rows);
  require(census.missing >= 0 && census.missing < most_rows);
  require_within(census.observed, s.options.missing == Missing::error ? 0 : s.cols, 0, largest);
  require_within(m.unit, width, 0x1p-1000, 0x1p1000);
  require_within(m.shift, width, -0x1p90, 0x1p90);
  require_within(m.offset, width, -0x1p90, 0x1p90);
  require_within(m.squares, width, 0, 0x1p180 * m.weight);
  require_within(m.scatter.array(), m.scatter.size(), -0x1p180 * m.weight, 0x1p180 * m.weight);
  require(s.summary.sketch.allFinite());
}

/// Version 1 counted rows where later ones add up weights, which matters only to Missing::mean.
void migrate_from_1(Stream& s) {
  const Moments& m = s.summary.sums.moments;
  s.length = m.rows;
  if (s.options.missing != Missing::mean) return;
  Array& observed = s.summary.sums.census.observed;
  Array share = Array::Ones(s.cols);
  if (m.cols() > s.cols) share = (1 - m.mean().tail(s.cols)).max(epsilon).min(1);
  observed = (observed > 0).select(m.weight * share, 0);
}

}  // namespace

void write_stream(Writer& file, Stream& stream) {
  if (!stream.holds_rows()) return visit_stream(file, stream);
  Stream summed = stream;  // saving changes no later result, and no row is written as it is
  summed.flush();
  visit_stream(file, summed);
}

void read_stream(Reader& file, Stream& stream) {
  visit_stream(file, stream);
  validate(stream);
  if (file.version == 1) migrate_from_1(stream);
}

}  // namespace eigenpca::detail
