// The one list of a Model's fields. The model file, validation and the Python bindings follow it.
#pragma once

#include <cstdint>
#include <limits>

#include "eigenpca/model.hpp"

namespace eigenpca {

struct Field {
  /// The length of a list of values, or the number that each index in a list is below.
  enum Extent : std::uint8_t { any, k, d, k_by_d, d_or_none };
  struct Interval {
    double low = -std::numeric_limits<double>::infinity();
    double high = std::numeric_limits<double>::infinity();
    bool allows_nan = false;
  };

  const char* name = nullptr;
  Interval values = {};
  Extent extent = any;
  std::uint32_t since = 1;  ///< The first version of the model file that holds it.
};

/// Calls visit(Field, member) for each field, in the order of the model file. Add to the end only.
template <class MaybeConstModel, class Visit>
void for_each_field(MaybeConstModel& m, const Visit& visit) {
  using Double = std::numeric_limits<double>;
  const Field::Interval finite{-Double::max(), Double::max()};
  const Field::Interval not_negative{0};
  const Field::Interval share{0, 1};
  const Field::Interval assignable{-Double::max()};  // no method reads it
  visit(Field{"n_features", {1}}, m.n_features);
  visit(Field{"n_components", not_negative}, m.n_components);
  visit(Field{"rank", not_negative}, m.report.rank);
  visit(Field{"n_missing", not_negative}, m.report.n_missing);
  visit(Field{"n_samples", {0, Double::max()}}, m.n_samples);
  visit(Field{"ridge", not_negative}, m.ridge);
  visit(Field{"noise_deviation", not_negative}, m.noise_deviation);
  visit(Field{"residual", not_negative}, m.report.residual);
  visit(Field{"missing"}, m.missing);
  visit(Field{"solver"}, m.report.solver);
  visit(Field{"single"}, m.single);
  visit(Field{"exact"}, m.report.exact);
  visit(Field{"converged"}, m.report.converged);
  visit(Field{"components", finite, Field::k_by_d}, m.components);
  visit(Field{"singular_values", assignable, Field::k}, m.singular_values);
  visit(Field{"deviations", not_negative, Field::k}, m.deviations);
  visit(Field{"explained_variance_ratio", assignable, Field::k}, m.explained_variance_ratio);
  visit(Field{"all_ratios", share, Field::d_or_none}, m.all_ratios);
  visit(Field{"mean", finite, Field::d}, m.mean);
  visit(Field{"mean_low", finite, Field::d}, m.mean_low);
  visit(Field{"scale", not_negative, Field::d}, m.scale);
  visit(Field{"fill", finite, Field::d}, m.fill);
  visit(Field{"feature_deviations", not_negative, Field::d}, m.feature_deviations);
  visit(Field{"null_components", not_negative, Field::k}, m.null_components);
  visit(Field{"tied", not_negative, Field::k}, m.report.tied);
  visit(Field{"constant_features", not_negative, Field::d}, m.report.constant_features);
  visit(Field{"empty_features", not_negative, Field::d, 2}, m.report.empty_features);
  visit(Field{"missing_values", {finite.low, finite.high, true}, Field::any, 2}, m.missing_values);
  visit(Field{"clip", {Double::denorm_min()}, Field::any, 2}, m.clip);
  visit(Field{"clipped_mean", finite, Field::d_or_none, 2}, m.clipped_mean);
  visit(Field{"later_ratios", assignable, Field::any, 2}, m.later_ratios);
  visit(Field{"inliers", share, Field::any, 2}, m.inliers);
  visit(Field{"limits", not_negative, Field::any, 2}, m.limits);
}

}  // namespace eigenpca
