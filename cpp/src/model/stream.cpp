#include "model/stream.hpp"

#include "base/errors.hpp"
#include "data/centered.hpp"
#include "data/gaps.hpp"
#include "kernels/algebra.hpp"
#include "model/finish.hpp"
#include "model/fit.hpp"
#include "solvers/lanczos.hpp"
#include "solvers/randomized.hpp"
#include "solvers/solve.hpp"
#include "stats/gap_moments.hpp"

namespace eigenpca::detail {
namespace {

/// A covariance whose products someone else computes. Each costs a round trip, so blocks are wide.
class RemoteOperator final : public Operator {
 public:
  RemoteOperator(Index size, const Estimator::Product& product) : size_(size), product_(product) {}
  Index size() const override { return size_; }
  double seconds(Index /*width*/) const override { return 10; }
  Index least_width(Index /*count*/) const override { return 32; }
  Matrix apply(const MatrixRef& v) const override {
    Matrix out(size_, v.cols());
    product_(Matrix(v).data(), v.cols(), out.data());
    if (!out.allFinite())
      refuse("The data changed between passes: it now holds NaN or infinity. Persist it first.");
    return out;
  }

 private:
  Index size_;
  const Estimator::Product& product_;
};

/// Finishes the spectrum that find(scaling, request) gives for these moments.
template <class Find>
std::shared_ptr<const Model> conclude(const Stream& stream, const Moments& moments,
                                      const Options& options, const std::vector<std::string>* names,
                                      const Find& find) {
  const Census& census = stream.summary.sums.census;
  census.require_observed(names);
  check_size(options, moments.weight, moments.rows, stream.cols);
  const Scaling scaling(moments, options);
  const Selection selection(options, scaling);
  const Request request = selection.request(Bound::of(stream.storage == Storage::single, true));
  Spectrum spectrum;
  if (scaling.max_rank > 0) spectrum = find(scaling, request);
  spectrum.residual += 64 * epsilon;
  return finish(std::move(spectrum), request,
                {options, scaling, selection, stream.storage, census.missing});
}

}  // namespace

Stream::Stream(Index width, const Options& chosen, bool diagonal)
    : options(chosen),
      kind(diagonal                     ? Kind::diagonal
           : width > most_exact_columns ? Kind::sketch
                                        : Kind::scatter),
      cols(width) {}

void Stream::check(const Options& chosen) const {
  const Solver solver = chosen.svd_solver;
  const auto [rule, count] = chosen.n_components;
  const char* route = kind == Kind::scatter  ? "data that is read once, in batches"
                      : kind == Kind::sketch ? "a stream with over 8192 features"
                                             : "wide distributed data";
  const auto unable = [&](const auto& option, const char* advice) {
    refuse(option, " cannot be used on ", route, ". ", advice);
  };
  const bool solver_suits =
      solver == Solver::automatic ||
      (kind != Kind::sketch && (solver == Solver::lanczos || solver == Solver::randomized)) ||
      (kind == Kind::scatter && (solver == Solver::covariance_eigh || solver == Solver::jacobi));
  if (!solver_suits) unable(join("svd_solver='", name_of(solver), "'"), "Use 'auto'.");
  if (chosen.missing == Missing::iterative ||
      (chosen.missing == Missing::mean && kind != Kind::scatter)) {
    unable(join("missing='", name_of(chosen.missing), "'"),
           "Use 'drop' or 'zero', or call fit on an array or a memory map.");
  }
  if (chosen.missing != options.missing) {
    refuse("missing='", name_of(chosen.missing), "' differs from the '", name_of(options.missing),
           "' that the other rows were read with. Keep one policy for the whole stream.");
  }
  if (rule == Components::count && count > real(cols)) {
    refuse("n_components=", count, " must be between 0 and n_features=", cols,
           ". Ask for fewer components.");
  }
  if (kind != Kind::sketch) return;
  if (chosen.standardize)
    unable("standardize=True", "Scale the batches first, or call fit on a memory map.");
  if (rule != Components::count && rule != Components::all)
    unable("This rule for n_components", "Give a count.");
  if (capacity > 0 && rule == Components::count && count > real(capacity)) {
    refuse("n_components=", count, " is more than the ", capacity,
           " directions that this stream has kept. Start it again.");
  }
}

Source Stream::held(const std::vector<std::string>* names) const {
  const auto rows = static_cast<Index>(held_weights_.size());
  const bool plain =
      std::all_of(held_weights_.begin(), held_weights_.end(), [](double w) { return w == 1; });
  return Source(
      DataView{view_of({const_cast<double*>(held_values_.data()), rows, cols, cols, true}), nullptr,
               names},
      {plain ? nullptr : held_weights_.data(), rows});
}

void Stream::absorb(Source source) {
  if (kind == Kind::sketch) return add_to_sketch(summary, source, options.missing, capacity);
  if (options.missing == Missing::mean)
    return merge_with_gaps(summary.sums, measure_with_gaps(source), cols);
  summary.sums.merge(measure(source, options.missing, kind == Kind::scatter, false));
}

void Stream::flush() {
  if (held_weights_.empty()) return;
  absorb(held());
  held_values_ = {};
  held_weights_ = {};
}

void Stream::add(const Source& source) {
  const Index rows = source.rows();
  const Storage joint = storage_with(source.storage());
  if (kind == Kind::sketch && capacity == 0) {
    // Directions beyond those wanted let one that grows late overtake the early leaders.
    const auto [rule, count] = options.n_components;
    capacity = std::min(cols, rule == Components::count ? 2 * static_cast<Index>(count) + 64
                                                        : std::max<Index>(rows, 32));
  }
  // Until there are nearly as many rows as columns, the rows are smaller than their scatter.
  const bool young =
      kind == Kind::scatter && summary.sums.moments.weight == 0 && source.sparse() == nullptr;
  const Index room = std::max<Index>(256, young ? cols / 2 : 0);
  const bool fits_double = source.type() != Type::int64 && source.type() != Type::uint64;
  if (kind == Kind::diagonal || !fits_double || rows > std::max<Index>(64, young ? cols / 2 : 0)) {
    absorb(source);
  } else {
    check_values(source, {0, rows}, options.missing != Missing::error);
    if (static_cast<Index>(held_weights_.size()) + rows > room) flush();
    Matrix values(cols, rows);
    source.read({0, rows}, {0, cols}, TypedFrame<double>(Frame::identity(cols)).affine(),
                mat(values).t());
    held_weights_.reserve(room);
    held_values_.insert(held_values_.end(), values.data(), values.data() + values.size());
    const double* weights = source.weights({0, rows}).data;
    for (Index i = 0; i < rows; ++i) held_weights_.push_back(weights != nullptr ? weights[i] : 1);
  }
  storage = joint;
}

void Stream::merge(Stream other) {
  if (other.kind != kind)
    refuse("The other model holds a different kind of sums, so it cannot be merged.");
  other.check(options);
  other.flush();
  const Storage joint = storage_with(other.storage);
  if (kind == Kind::sketch) {
    const Index room = capacity > 0 ? capacity : other.capacity;
    merge_sketches(summary, other.summary, room);
    capacity = room;
  } else if (options.missing == Missing::mean) {
    merge_with_gaps(summary.sums, std::move(other.summary.sums), cols);
  } else {
    summary.sums.merge(std::move(other.summary.sums));
  }
  storage = joint;
}

double Stream::weight() const {
  double total = summary.sums.moments.weight;
  for (std::size_t i = 0; i < held_weights_.size(); ++i) {
    const bool dropped =
        options.missing == Missing::drop && Array::Map(&held_values_[i * cols], cols).isNaN().any();
    if (!dropped) total += held_weights_[i];
  }
  return total;
}

std::shared_ptr<const Model> Stream::solve(const std::vector<std::string>* names) {
  if (kind == Kind::diagonal)
    throw NotFitted("The data has been surveyed, but the model is not solved yet.");
  if (kind == Kind::scatter && summary.sums.moments.cols() == 0)
    return fit(held(names), options, storage).model;
  flush();
  Moments moments = leading_columns(summary.sums.moments, cols);
  Options chosen = options;
  if (kind == Kind::sketch && chosen.n_components.rule == Components::all)
    chosen.n_components = std::min(capacity, moments.rows);
  return conclude(*this, moments, chosen, names,
                  [&](const Scaling& scaling, const Request& request) {
                    if (kind == Kind::sketch) return sketch_spectrum(summary.sketch, scaling);
                    Matrix cross = scaling.covariance(std::move(moments.scatter));
                    return solve_matrix(cross, request, chosen);
                  });
}

Matrix Stream::block_product(Source block, const MatrixRef& v) const {
  const bool has_gaps = summary.sums.census.missing > 0;
  if (has_gaps && options.missing == Missing::drop) block.keep_rows(complete_rows(block));
  const Frame frame = Scaling(summary.sums.moments, options).frame(block, has_gaps);
  return Centered(block, frame, Side::features, false).apply(v);
}

std::shared_ptr<const Model> Stream::solve_from(const Estimator::Product& product,
                                                const std::vector<std::string>* names) const {
  return conclude(
      *this, summary.sums.moments, options, names, [&](const Scaling&, const Request& request) {
        const RemoteOperator op(cols, product);
        if (options.svd_solver == Solver::randomized) return randomized(op, request, options);
        return lanczos(op, request, {std::numeric_limits<double>::infinity()}).value_or(Spectrum{});
      });
}

}  // namespace eigenpca::detail
