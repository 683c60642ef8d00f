// The layout of the model file; docs/model-format.md describes it. A change here needs a new
// version number and a way to read the old one.
#include "base/lock.hpp"
#include "eigenpca/model_fields.hpp"
#include "eigenpca/model_file.hpp"
#include "model/options.hpp"
#include "model/projection.hpp"
#include "model/stream_format.hpp"
#include "model/validate.hpp"

namespace eigenpca {

using namespace detail;

namespace {

constexpr std::string_view magic = "EIGENPCA";
constexpr std::size_t header_size = 20;
constexpr std::size_t checksum_size = 8;

/// FNV-1a, 64 bits.
std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  return hash;
}

/// Reads or writes one of a model's fields, as its type asks.
template <class Archive, class Value>
void visit_value(Archive& file, Value& value) {
  using T = std::remove_const_t<Value>;
  if constexpr (std::is_same_v<T, bool>) {
    file.choice(value, true);
  } else if constexpr (std::is_same_v<T, Missing>) {
    file.choice(value, Missing::iterative);
  } else if constexpr (std::is_same_v<T, Solver>) {
    file.choice(value, Solver::jacobi);
  } else if constexpr (std::is_arithmetic_v<T>) {
    file.number(value);
  } else if constexpr (std::is_same_v<T, std::optional<Limits>>) {
    bool present = value.has_value();
    file.choice(present, true);
    if (!present) return;
    if constexpr (Archive::reads) value.emplace();
    file.number(value->t2);
    file.number(value->q);
  } else {
    file.list(value);
  }
}

template <class Archive, class M>
void visit_model(Archive& file, M& model) {
  for_each_field(model, [&](const Field& field, auto& value) {
    if (field.since <= file.version) visit_value(file, value);
  });
}

/// How many directions version 1 divided the leftover variance by: the fewer of the rows and the
/// features, less k. The file has only the rows' weight, which is less than their number if the
/// weights are fractions; but the variances' shares give the leftover variance, and so the divisor.
double version_1_divisor(const Model& m, double own_noise) {
  const double d = real(m.n_features);
  const double k = real(m.n_components);
  const double kept = array_of(m.deviations).square().sum();
  const double n = m.n_samples;
  // Unless gaps are zeros, the fill is the part of a column's mean that was not taken off.
  const Array offsets = array_of(m.fill) * (m.missing == Missing::zero ? 0 : 1);
  const Array squares = array_of(m.feature_deviations).square() + offsets.square();
  const double total = k > 0 ? kept / array_of(m.explained_variance_ratio).sum() - d * m.ridge
                             : (squares / array_of(m.scale).square()).sum() * n / (n - 1);
  const double inferred = (total - (kept - k * m.ridge)) / (own_noise * own_noise);
  const double least = std::min(d, std::round(n)) - k;
  // Anything but a whole number comes from rounding, or from attributes that were assigned.
  const bool whole = std::abs(inferred - std::round(inferred)) < 1e-3;
  return whole && inferred > least && inferred < d - k + 1 ? std::round(inferred) : least;
}

/// Since version 2, the noise is spread over all d - k directions.
void migrate_noise(Model& m) {
  const double ridge = std::sqrt(m.ridge);
  const bool fitted = m.n_samples >= 2;
  if (!fitted || m.n_components == m.n_features || m.noise_deviation <= ridge) return;
  const double own_noise =
      std::sqrt(m.noise_deviation - ridge) * std::sqrt(m.noise_deviation + ridge);
  const double share = version_1_divisor(m, own_noise) / real(m.n_features - m.n_components);
  if (share > 0 && share < 1) m.noise_deviation = std::hypot(own_noise * std::sqrt(share), ridge);
}

std::shared_ptr<Model> read_model(Reader& file) {
  auto model = std::make_shared<Model>();
  visit_model(file, *model);
  require(is_consistent(*model));
  if (file.version == 1) migrate_noise(*model);
  require(is_consistent(*model));
  model->projection = std::make_shared<Projection>(*model);
  return model;
}

/// The body of the file, once its header and checksum are found right.
Reader open_envelope(std::string_view bytes) {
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
  if (found > format_version) {
    refuse("The model file has format version ", found,
           ", which is newer than this eigenpca reads (", format_version, "). Upgrade eigenpca.");
  }
  const std::size_t present = bytes.size() - header_size - checksum_size;
  if (size != present)
    damaged(size > present ? "it is truncated" : "it is longer than its header says");
  std::uint64_t stored = 0;
  Reader{bytes.substr(header_size + size)}.number(stored);
  if (found == 0 || stored != checksum(bytes.substr(0, header_size + size)))
    damaged("its checksum does not match");
  return {bytes.substr(header_size, size), found};
}

}  // namespace

std::string Estimator::encode(const Label& label) const {
  check_options(label.options);
  const std::scoped_lock lock(*writing_);
  const State state = snapshot();
  Writer file{std::string(magic)};
  file.number(format_version);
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
    write_stream(file, *state.stream);
  }
  const std::uint64_t size = file.bytes.size() - header_size;
  std::memcpy(&file.bytes[header_size - sizeof size], &size, sizeof size);
  file.number(checksum(file.bytes));
  return std::move(file.bytes);
}

Estimator Estimator::decode(std::string_view bytes, Label& label) {
  Reader file = open_envelope(bytes);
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
    state.model = read_model(file);
    state.cols = state.model->n_features;
  }
  file.choice(present, true);
  if (present) {
    state.stream = std::make_shared<Stream>();
    read_stream(file, *state.stream);
    if (state.model && state.cols != state.stream->cols) damaged("its parts differ in width");
    state.cols = state.stream->cols;
  }
  if (!file.bytes.empty()) damaged("there are bytes after its last field");
  if (count > 0 && count != state.cols) damaged("the names do not match the features");
  if (count > 0) state.names = std::make_shared<std::vector<std::string>>(std::move(names));
  label = std::move(read);
  return result;
}

std::string file_bytes(const Estimator& estimator, const Estimator::Label& label) {
  try {
    estimator.model(label.options);
  } catch (const std::invalid_argument&) {
    // A stream with too few rows for a result is still worth keeping.
    if (estimator.n_features() == 0) throw;
  }
  return estimator.encode(label);
}

std::string read_file_bytes(const std::function<std::string(std::size_t most)>& read) {
  std::string bytes;
  // In pieces, so that a false length allocates no more than there is to read.
  const auto read_more = [&](std::uint64_t count) {
    constexpr std::uint64_t piece = 1U << 20U;
    while (count > 0) {
      const std::string more = read(static_cast<std::size_t>(std::min(count, piece)));
      if (more.empty()) return;
      bytes += more;
      count -= std::min<std::uint64_t>(count, more.size());
    }
  };
  read_more(header_size);
  if (bytes.size() < header_size || bytes.compare(0, magic.size(), magic) != 0) return bytes;
  std::uint64_t size = 0;
  std::memcpy(&size, &bytes[header_size - sizeof size], sizeof size);
  read_more(size);
  read_more(checksum_size);
  return bytes;
}

}  // namespace eigenpca
