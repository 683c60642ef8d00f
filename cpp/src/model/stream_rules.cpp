#include "model/stream_rules.hpp"

#include "base/errors.hpp"
#include "model/selection.hpp"

namespace eigenpca::detail {
namespace {

constexpr const char* read_again =
    "Call fit on data that can be read again, such as an array or a file.";

[[noreturn]] void unable(const Stream& stream, const std::string& option, const char* advice) {
  refuse(option, " cannot be used on ",
         stream.kind == Stream::Kind::scatter ? "data that is read once, in batches"
                                              : "a stream with over 8192 features",
         ". ", advice);
}

void check_one_pass(const Stream& stream, const Options& options) {
  const Solver solver = options.svd_solver;
  const bool exact = stream.kind == Stream::Kind::scatter;
  if (solver != Solver::automatic && (!exact || solver == Solver::gram || solver == Solver::full))
    unable(stream, join("svd_solver='", name_of(solver), "'"), "Use 'auto'.");
  if (options.missing == Missing::iterative || (options.missing == Missing::mean && !exact)) {
    unable(stream, join("missing='", name_of(options.missing), "'"),
           "Use 'drop' or 'zero', or call fit on an array or a memory map.");
  }
  if (!std::isinf(options.clip)) unable(stream, "clip", read_again);
  if (options.robust) unable(stream, "robust=True", read_again);
  if (options.n_components.rule == Components::parallel)
    unable(stream, "n_components='parallel'", read_again);
}

/// These are applied as each row is read, so they cannot change afterwards.
void check_unchanged(const Options& before, const Options& now) {
  const auto changed = [](const char* name, const auto& is, const auto& was) {
    refuse(name, "=", is, " differs from the ", was,
           " that the other rows were read with. Keep one policy for the whole stream.");
  };
  if (now.missing != before.missing)
    changed("missing", join("'", name_of(now.missing), "'"),
            join("'", name_of(before.missing), "'"));
  if (now.halflife != before.halflife) changed("halflife", now.halflife, before.halflife);
}

void check_sketch(const Stream& stream, const Options& options) {
  const auto [rule, count] = options.n_components;
  if (options.standardize)
    unable(stream, "standardize=True", "Scale the batches first, or call fit on a memory map.");
  if (rule != Components::count && rule != Components::all)
    unable(stream, "This rule for n_components", "Give a count.");
  if (stream.capacity > 0 && rule == Components::count && count > real(stream.capacity)) {
    refuse("n_components=", count, " is more than the ", stream.capacity,
           " directions that this stream has kept. Start it again.");
  }
}

}  // namespace

bool suits_sketch(const Options& options) {
  const Components::Rule rule = options.n_components.rule;
  return !options.standardize && options.missing != Missing::mean &&
         (rule == Components::count || rule == Components::all);
}

void check_stream_options(const Stream& stream, const Options& options) {
  check_one_pass(stream, options);
  check_unchanged(stream.options, options);
  check_width_suits(options, stream.cols);
  if (stream.kind == Stream::Kind::sketch) check_sketch(stream, options);
}

}  // namespace eigenpca::detail
