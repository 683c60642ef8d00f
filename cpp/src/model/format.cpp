// The layout of the model file; docs/model-format.md describes it. A change here needs a new
// version number and a way to read the old one.
#include "model/archive.hpp"
#include "model/options.hpp"
#include "model/projection.hpp"
#include "model/stream.hpp"
#include "model/validate.hpp"

namespace eigenpca {

using namespace detail;

namespace {

constexpr std::string_view magic = "EIGENPCA";
constexpr std::uint32_t version = 1;
constexpr std::size_t header_size = 20;
constexpr std::size_t checksum_size = 8;

/// FNV-1a, 64 bits.
std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  return hash;
}

template <class Archive, class O>
void visit_options(Archive& file, O& o) {
  file.choice(o.n_components.rule, Components::elbow);
  file.number(o.n_components.value);
  file.choice(o.svd_solver, Solver::jacobi);
  file.choice(o.missing, Missing::iterative);
  for (auto* flag : {&o.whiten, &o.center}) file.choice(*flag, true);
  file.choice(o.standardize.rule, Standardize::deviation);
  file.choice(o.all_ratios, true);
  file.number(o.random_state);
  for (auto* value : {&o.tol, &o.ridge}) file.number(*value);
  for (auto* value : {&o.iterated_power, &o.n_oversamples, &o.n_jobs}) file.number(*value);
}

template <class Archive, class M>
void visit_model(Archive& file, M& m) {
  for (auto* value : {&m.n_features, &m.n_components, &m.report.rank, &m.report.n_missing})
    file.number(*value);
  for (auto* value : {&m.n_samples, &m.ridge, &m.noise_deviation, &m.report.residual})
    file.number(*value);
  file.choice(m.missing, Missing::iterative);
  file.choice(m.report.solver, Solver::jacobi);
  for (auto* flag : {&m.single, &m.report.exact, &m.report.converged}) file.choice(*flag, true);
  for (auto* values :
       {&m.components, &m.singular_values, &m.deviations, &m.explained_variance_ratio,
        &m.all_ratios, &m.mean, &m.mean_low, &m.scale, &m.fill, &m.feature_deviations}) {
    file.list(*values);
  }
  for (auto* indices : {&m.null_components, &m.report.tied, &m.report.constant_features})
    file.list(*indices);
}

template <class Archive>
void visit_stream(Archive& file, Stream& s) {
  Moments& m = s.summary.sums.moments;
  Census& census = s.summary.sums.census;
  visit_options(file, s.options);
  file.choice(s.kind, Stream::Kind::diagonal);
  file.choice(s.storage, Storage::integer);
  for (auto* value : {&s.cols, &s.capacity, &m.rows, &census.missing}) file.number(*value);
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

std::string_view open_envelope(std::string_view bytes) {
  if (bytes.substr(0, magic.size()) != magic.substr(0, bytes.size())) {
    refuse(
        "This is not an eigenpca model file: it does not begin with 'EIGENPCA'. Pass a file that "
        "save wrote.");
  }
  if (bytes.size() < header_size + checksum_size) damaged("it is truncated");
  Reader header{bytes.substr(magic.size())};
  std::uint32_t found = 0;
  std::uint64_t size = 0;
  header.number(found);
  header.number(size);
  if (found > version) {
    refuse("The model file has format version ", found,
           ", which is newer than this eigenpca reads (", version, "). Upgrade eigenpca.");
  }
  const std::size_t present = bytes.size() - header_size - checksum_size;
  if (size != present)
    damaged(size > present ? "it is truncated" : "it is longer than its header says");
  std::uint64_t stored = 0;
  Reader{bytes.substr(header_size + size)}.number(stored);
  if (found == 0 || stored != checksum(bytes.substr(0, header_size + size)))
    damaged("its checksum does not match");
  return bytes.substr(header_size, size);
}

}  // namespace

std::string Estimator::encode(const Label& label) const {
  check_options(label.options);
  const std::scoped_lock lock(writing_);
  const State state = snapshot();
  Writer file{std::string(magic)};
  file.number(version);
  file.number(std::uint64_t{0});
  visit_options(file, label.options);
  file.list(label.notes);
  const std::vector<std::string> names = feature_names();
  file.count(static_cast<Index>(names.size()), 0);
  for (const std::string& name : names) file.list(name);
  file.choice(state.model != nullptr, true);
  if (state.model) visit_model(file, *state.model);
  file.choice(state.stream != nullptr, true);
  if (state.stream) {
    const Call call(label.options);
    state.stream->flush();
    visit_stream(file, *state.stream);
  }
  const std::uint64_t size = file.bytes.size() - header_size;
  std::memcpy(&file.bytes[header_size - sizeof size], &size, sizeof size);
  file.number(checksum(file.bytes));
  return std::move(file.bytes);
}

Estimator Estimator::decode(std::string_view bytes, Label& label) {
  Reader file{open_envelope(bytes)};
  Label read;
  visit_options(file, read.options);
  check_options(read.options);
  file.list(read.notes);
  Index count = 0;
  file.count(count, sizeof(Index));
  std::vector<std::string> names(count);
  for (std::string& name : names) file.list(name);

  Estimator result;
  State& state = result.state_;
  bool present = false;
  file.choice(present, true);
  if (present) {
    auto model = std::make_shared<Model>();
    visit_model(file, *model);
    validate(*model);
    model->projection = std::make_shared<Projection>(*model);
    state.cols = model->n_features;
    state.model = std::move(model);
  }
  file.choice(present, true);
  if (present) {
    state.stream = std::make_shared<Stream>();
    visit_stream(file, *state.stream);
    validate(*state.stream);
    if (state.model && state.cols != state.stream->cols) damaged("its parts differ in width");
    state.cols = state.stream->cols;
  }
  if (!file.bytes.empty()) damaged("there are bytes after its last field");
  if (count > 0 && count != state.cols) damaged("the names do not match the features");
  if (count > 0) state.names = std::make_shared<std::vector<std::string>>(std::move(names));
  label = std::move(read);
  return result;
}

}  // namespace eigenpca
