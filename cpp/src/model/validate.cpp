#include "model/validate.hpp"

#include <functional>

#include "eigenpca/model_fields.hpp"
#include "model/archive.hpp"

namespace eigenpca::detail {
namespace {

/// Whether a value suits its Field, in a model with d features and k components.
struct Suits {
  const Field& field;
  double d;  // as doubles, whose product cannot overflow
  double k;

  double extent() const {
    return field.extent == Field::k ? k : field.extent == Field::k_by_d ? k * d : d;
  }

  template <class Number>
  bool operator()(Number number) const {
    const auto value = static_cast<double>(number);
    return std::isnan(value) ? field.values.allows_nan
                             : value >= field.values.low && value <= field.values.high;
  }
  template <class Number>
  bool operator()(const std::vector<Number>& values) const {
    const bool free =
        field.extent == Field::any || (field.extent == Field::d_or_none && values.empty());
    return (free || static_cast<double>(values.size()) == extent()) &&
           std::all_of(values.begin(), values.end(), *this);
  }
  bool operator()(const std::vector<Index>& indices) const {
    const bool ascend =
        std::adjacent_find(indices.begin(), indices.end(), std::greater_equal()) == indices.end();
    return indices.empty() || (ascend && indices.front() >= 0 && real(indices.back()) < extent());
  }
  bool operator()(const std::optional<Limits>& limits) const {
    return !limits || ((*this)(limits->t2) && (*this)(limits->q));
  }
};

}  // namespace

bool is_consistent(const Model& m) {
  bool suits = true;
  for_each_field(m, [&](const Field& field, const auto& value) {
    suits = suits && Suits{field, real(m.n_features), real(m.n_components)}(value);
  });
  return suits && m.n_components <= m.n_features && m.report.rank <= m.n_components &&
         (std::isinf(m.clip) || !m.clipped_mean.empty());
}

void require(bool holds) {
  if (!holds) damaged("it holds sizes or values that no fit can produce");
}

}  // namespace eigenpca::detail
