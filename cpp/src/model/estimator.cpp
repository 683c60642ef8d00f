#include "eigenpca/estimator.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "base/lock.hpp"
#include "model/options.hpp"
#include "model/projection.hpp"
#include "model/stream_fit.hpp"
#include "model/stream_rules.hpp"
#include "model/validate.hpp"
#include "model/variants.hpp"

namespace eigenpca {

using namespace detail;

namespace {

using Names = std::vector<std::string>;

/// A heading and the first few of `names` that `others` lacks, or nothing if there are none.
std::string list_absent(const char* heading, Names names, Names others) {
  std::sort(names.begin(), names.end());
  std::sort(others.begin(), others.end());
  Names absent;
  std::set_difference(names.begin(), names.end(), others.begin(), others.end(),
                      std::back_inserter(absent));
  std::string text = absent.empty() ? "" : heading;
  for (std::size_t i = 0; i < std::min<std::size_t>(absent.size(), 6); ++i)
    text += "- " + (i < 5 ? absent[i] : "...") + "\n";
  return text;
}

/// "0", "1", "2", ...: what a table has when nobody named its columns.
bool is_numbering(const Names& names) {
  for (std::size_t j = 0; j < names.size(); ++j) {
    if (names[j] != std::to_string(j)) return false;
  }
  return true;
}

// Programs written for scikit-learn match on the headings.
void check_names(const Names& given, const Names& fitted) {
  if (given == fitted) return;
  std::string text =
      list_absent("Feature names unseen at fit time:\n", given, fitted) +
      list_absent("Feature names seen at fit time, yet now missing:\n", fitted, given);
  if (!text.empty() && (is_numbering(given) || is_numbering(fitted))) return;
  if (text.empty()) {
    const auto [found, expected] = std::mismatch(given.begin(), given.end(), fitted.begin());
    text = join("Feature names must be in the same order as they were in fit.\nColumn ",
                found - given.begin(), " is '", *found, "', and it was '", *expected, "'.\n");
  }
  refuse("The feature names should match those that were passed during fit.\n", text,
         "Select the fitted columns, in their order.");
}

Options without_callback(Options options) {
  options.progress = nullptr;
  return options;
}

}  // namespace

Estimator::Estimator() : writing_(std::make_unique<ForkAwareMutex>()) {}
Estimator::~Estimator() = default;
Estimator::Estimator(const Estimator& other) : Estimator() { *this = other; }

Estimator& Estimator::operator=(const Estimator& other) {
  if (this != &other) {
    const std::scoped_lock lock(*writing_, *other.writing_);
    State state = other.snapshot();
    if (state.stream) state.stream = std::make_shared<Stream>(*state.stream);
    commit(std::move(state));
  }
  return *this;
}

Estimator::State Estimator::snapshot() const {
  const std::scoped_lock lock(brief_mutex(this));
  return state_;
}

void Estimator::commit(State state) const {
  const std::scoped_lock lock(brief_mutex(this));
  std::swap(state_, state);
}

void Estimator::fit(const DataView& x, WeightView weights, const Options& options) {
  check_options(options);
  const Call call(options);
  Fit result = fit_any(x, weights, options);
  State state{result.model, nullptr,
              x.names != nullptr ? std::make_shared<Names>(*x.names) : nullptr, x.cols()};
  if (result.sums) {
    state.stream = std::make_shared<Stream>(x.cols(), without_callback(options));
    state.stream->storage = result.storage;
    state.stream->length = result.rows;
    state.stream->summary.sums = std::move(*result.sums);
  }
  const std::scoped_lock lock(*writing_);
  commit(std::move(state));
}

void Estimator::start(const DataView& x, WeightView weights, const Options& options) {
  check_options(options);
  const bool is_exact = x.cols() <= Stream::most_exact_columns;
  Estimator fresh;
  if (is_exact || suits_sketch(options)) fresh.partial_fit(x, weights, options);
  if (is_exact && fresh.state_.stream) {
    fresh.model(options);
  } else {
    const std::shared_ptr<Stream> sketch = fresh.state_.stream;
    fresh.fit(x, weights, options);
    fresh.state_.stream = sketch;
  }
  const std::scoped_lock lock(*writing_);
  commit(fresh.snapshot());
}

void Estimator::update(const DataView& columns, const Options& options,
                       const std::function<void(Stream&)>& change) {
  check_options(options);
  const std::scoped_lock lock(*writing_);
  if (writing_->is_nested())
    refuse("Rows cannot be added from a callback or signal handler of a call on the same model.");
  check_columns(columns);
  State state = snapshot();
  if (state.model && !state.stream) {
    refuse(
        "This model was made by fit, which did not keep the sums that more rows would be added to. "
        "Start a new model, and give it every batch, the first too, through partial_fit.");
  }
  if (!state.stream)
    state.stream = std::make_shared<Stream>(columns.cols(), without_callback(options));
  if (columns.names != nullptr && (!state.names || is_numbering(*state.names)))
    state.names = std::make_shared<Names>(*columns.names);
  Stream& stream = *state.stream;
  check_stream_options(stream, options);
  Options before = std::exchange(stream.options, without_callback(options));
  try {
    const Call call(options);
    change(stream);
  } catch (...) {
    stream.options = std::move(before);
    throw;
  }
  if (!stream.blank()) commit({nullptr, state.stream, state.names, columns.cols()});
}

void Estimator::partial_fit(const DataView& x, WeightView weights, const Options& options) {
  if (x.rows() == 0 && x.cols() > 0) return check_columns(x);
  update(x, options, [&](Stream& stream) { stream.add(x, weights); });
}

void Estimator::merge(const Estimator& other, const Options& options) {
  const State theirs = Estimator(other).snapshot();
  if (!theirs.stream && !theirs.model) return;
  if (!theirs.stream)
    refuse(
        "The other model was made by fit, which did not keep its sums. Build it with partial_fit.");
  const DataView columns{{nullptr, Type::float64, 0, theirs.cols}, nullptr, theirs.names.get()};
  update(columns, options, [&](Stream& stream) {
    check_stream_options(*theirs.stream, options);
    stream.merge(std::move(*theirs.stream));
  });
}

std::shared_ptr<const Model> Estimator::model(const Options& call) const {
  if (auto model = snapshot().model) return model;
  const std::scoped_lock lock(*writing_);
  State state = snapshot();
  if (state.model) return state.model;
  if (!state.stream)
    throw NotFitted("This PCA instance is not fitted yet. Call fit or partial_fit first.");
  const Call scope(call);
  if (writing_->is_nested()) {
    // A signal handler has interrupted a call that may be adding up the very same rows.
    Stream copy = *state.stream;
    return fit_stream(copy, state.names.get());
  }
  state.model = fit_stream(*state.stream, state.names.get());
  commit(state);
  return state.model;
}

void Estimator::assign(Model model, const Names& names) {
  const std::scoped_lock lock(*writing_);
  State state = snapshot();
  const bool same_width = state.cols == 0 || state.cols == model.n_features;
  if (!is_consistent(model) || !same_width ||
      (!names.empty() && static_cast<Index>(names.size()) != model.n_features)) {
    refuse("The model's fields have sizes or values that do not fit together, or the data so far.");
  }
  model.projection = std::make_shared<Projection>(model);
  state.cols = model.n_features;
  state.model = std::make_shared<Model>(std::move(model));
  if (!names.empty()) state.names = std::make_shared<Names>(names);
  commit(std::move(state));
}

Index Estimator::n_features() const { return snapshot().cols; }

double Estimator::n_samples() const {
  if (const auto model = snapshot().model) return model->n_samples;
  const std::scoped_lock lock(*writing_);
  const State state = snapshot();
  return state.model ? state.model->n_samples : state.stream ? state.stream->weight() : 0;
}

std::vector<std::string> Estimator::feature_names() const {
  const State state = snapshot();
  return state.names ? *state.names : Names();
}

void Estimator::check_columns(const DataView& x) const {
  const State state = snapshot();
  if (state.names && x.names != nullptr) check_names(*x.names, *state.names);
  if (state.cols > 0) check_width(x.cols(), state.cols);
}

}  // namespace eigenpca
