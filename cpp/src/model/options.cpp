#include "model/options.hpp"

#include <array>
#include <cmath>

#include "base/errors.hpp"

namespace eigenpca {
namespace {

using detail::refuse;

constexpr std::array solvers{"auto",    "covariance_eigh", "gram",  "full",
                             "lanczos", "randomized",      "jacobi"};
constexpr std::array policies{"error", "drop", "mean", "zero", "iterative"};
constexpr std::array rules{"all", "count", "fraction", "mle", "kaiser", "elbow", "parallel"};
constexpr std::array scalings{"none", "deviation", "pareto", "binomial"};

template <class Enum, class Names>
Enum parse(const char* parameter, const std::string& name, const Names& names,
           std::size_t first = 0) {
  for (std::size_t i = first; i < names.size(); ++i) {
    if (name == names[i]) return static_cast<Enum>(i);
  }
  std::string choices;
  for (std::size_t i = first; i < names.size(); ++i)
    choices += detail::join(i > first ? ", '" : "'", names[i], "'");
  refuse(parameter, "='", name, "' is not known. The names are ", choices, ".");
}

void require_at_least(const char* name, double value, double least) {
  if (!(value >= least && std::isfinite(value)))
    refuse(name, "=", value, " must be finite and at least ", least, ".");
}

void require_positive(const char* name, double value) {
  if (!(value > 0)) refuse(name, "=", value, " must be above 0.");
}

}  // namespace

const char* name_of(Solver solver) { return solvers.at(static_cast<std::size_t>(solver)); }
const char* name_of(Missing missing) { return policies.at(static_cast<std::size_t>(missing)); }
const char* name_of(Components::Rule rule) { return rules.at(rule); }
const char* name_of(Standardize::Rule rule) { return scalings.at(rule); }

Solver parse_solver(const std::string& name) {
  return name == "arpack" ? Solver::lanczos : parse<Solver>("svd_solver", name, solvers);
}
Missing parse_missing(const std::string& name) { return parse<Missing>("missing", name, policies); }
Components::Rule parse_rule(const std::string& name) {
  return parse<Components::Rule>("n_components", name, rules, Components::mle);
}
Standardize::Rule parse_scaling(const std::string& name) {
  return parse<Standardize::Rule>("standardize", name, scalings, Standardize::pareto);
}

void detail::check_options(const Options& options) {
  const auto [rule, value] = options.n_components;
  if (rule != Components::fraction) require_at_least("n_components", value, 0);
  if (rule == Components::fraction && !(value > 0 && value <= 1)) {
    refuse("n_components=", value,
           " is a float, so it is a share of the variance and must lie in (0, 1]. For a count, "
           "pass an integer.");
  }
  require_at_least("ridge", options.ridge, 0);
  require_at_least("tol", options.tol, 0);
  require_at_least("iterated_power", options.iterated_power, -1);
  require_at_least("n_oversamples", options.n_oversamples, 1);
  require_positive("clip", options.clip);
  require_positive("halflife", options.halflife);
  if (std::isinf(options.missing_values))
    refuse("missing_values=", options.missing_values, " must be a finite number or NaN.");
  const std::vector<double>& divisors = options.standardize.divisors;
  for (std::size_t j = 0; j < divisors.size(); ++j) {
    if (!(divisors[j] > 0 && std::isfinite(divisors[j]))) {
      refuse("standardize holds ", divisors[j], " for column ", j,
             ". Each divisor must be finite and above 0.");
    }
  }
}

}  // namespace eigenpca
