// What to compute. The fields have the meaning of the Python parameters of the same names.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "eigenpca/view.hpp"

namespace eigenpca {

// Model files store these enumerations by number: add to their ends only.
enum class Solver : std::uint8_t {
  automatic,
  covariance_eigh,
  gram,
  full,
  lanczos,
  randomized,
  jacobi
};
enum class Missing : std::uint8_t { error, drop, mean, zero, iterative };

/// How many components to keep: a count, a fraction of the variance, a rule, or all (the default).
struct Components {
  enum Rule : std::uint8_t { all, count, fraction, mle, kaiser, elbow, parallel };
  Rule rule = all;
  double value = 0;

  Components() = default;
  Components(Rule named) : rule(named) {}
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Components(Number number)
      : rule(std::is_integral_v<Number> ? count : fraction), value(static_cast<double>(number)) {}
};

/// What each feature is divided by: false, true (its deviation), a rule, or a vector of divisors.
struct Standardize {
  enum Rule : std::uint8_t { none, deviation, pareto, binomial, given };
  Rule rule = none;
  std::vector<double> divisors;  ///< One for each feature, if the rule is `given`.

  Standardize() = default;
  Standardize(bool by_deviation) : rule(by_deviation ? deviation : none) {}
  Standardize(Rule named) : rule(named) {}
  /// From a std::vector, or an Eigen vector or expression.
  template <class Vector, class = decltype(std::declval<const Vector&>().size())>
  Standardize(const Vector& values) : rule(given), divisors(values.size()) {
    for (std::size_t j = 0; j < divisors.size(); ++j) divisors[j] = static_cast<double>(values[j]);
  }
  operator bool() const { return rule != none; }
};

/// Called on the caller's thread, about ten times a second, during a long call. `done` is the
/// finished share of the current stage. An exception that it throws cancels the call.
using Progress = std::function<void(const char* stage, double done)>;

struct Options {
  Components n_components;
  bool whiten = false;
  Solver svd_solver = Solver::automatic;
  std::uint64_t random_state = 0;  ///< Seeds the randomized solver and Components::parallel.
  double tol = 0;                  ///< When Missing::iterative has settled; 0 means 1e-7.
  int iterated_power = -1;         ///< Power iterations of the randomized solver; -1 chooses.
  int n_oversamples = 10;
  bool center = true;
  Standardize standardize;
  Missing missing = Missing::error;
  double ridge = 0;
  int n_jobs = 0;  ///< 0 follows OpenMP's setting; -1 is every CPU, -2 all but one, and so on.
  Progress progress;
  bool all_ratios = false;  ///< Also find the shares of the components that are not kept.
  double clip = std::numeric_limits<double>::infinity();             ///< Infinity is no limit.
  double missing_values = std::numeric_limits<double>::quiet_NaN();  ///< NaN is a gap in any case.
  bool robust = false;
  double halflife = std::numeric_limits<double>::infinity();  ///< Infinity forgets nothing.
};

/// The names that Python uses. The parsers throw std::invalid_argument with the valid choices.
const char* name_of(Solver solver);
const char* name_of(Missing missing);
const char* name_of(Components::Rule rule);
const char* name_of(Standardize::Rule rule);
Solver parse_solver(const std::string& name);
Missing parse_missing(const std::string& name);
Components::Rule parse_rule(const std::string& name);
Standardize::Rule parse_scaling(const std::string& name);

}  // namespace eigenpca
