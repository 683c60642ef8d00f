#pragma once

#include "data/frame.hpp"
#include "data/source.hpp"

namespace eigenpca::detail {

/// Products with Z, the sparse data seen through a Frame, in time proportional to its non-zeros.
///
/// Z = S * diag(gain) + 1 * bias', with rows weighted, where S is sparse. That loses digits when a
/// column's mean is large beside its spread, which only a nearly full column can manage. Those
/// columns are stored in S with their mean already taken off.
class SparseProducts {
 public:
  SparseProducts(const Source& source, const Frame& frame);

  /// Z * v
  Matrix times(const MatrixRef& v, bool single) const;
  /// Z' * u
  Matrix transposed_times(const MatrixRef& u, bool single) const;
  /// Z' * (Z * v), with no intermediate as long as the data.
  Matrix apply(const MatrixRef& v, bool single) const;
  /// The lower triangle of Z' * Z.
  Matrix cross() const;

 private:
  void rewrite(const Frame& frame, const std::vector<std::int32_t>& full);
  template <class T>
  Matrix multiply(const MatrixRef& in, bool gather, bool scatter) const;
  Matrix multiply(const MatrixRef& in, bool gather, bool scatter, bool single) const;

  const Source& source_;
  Csr csr_;
  Array unit_, gain_, bias_;  // an entry of Z is (stored value * unit) * gain + bias
  std::vector<Index> starts_;
  std::vector<std::int32_t> columns_;
  std::vector<double> values_;
};

}  // namespace eigenpca::detail
