#pragma once

#include "base/arithmetic.hpp"
#include "data/frame.hpp"
#include "data/source.hpp"

namespace eigenpca::detail {

class Strip;

/// Products with Z, the sparse data seen through a Frame with its rows weighted, in time
/// proportional to its entries and without a copy of them. `source` must outlive it.
///
/// Z = diag(roots) * (S * diag(gain) + 1 * bias'), where `bias` is what a zero becomes and S is
/// sparse. That loses digits when a column's mean is large beside its spread, which only a nearly
/// full column can manage. S holds those `full` columns centred, with their zeros written out.
class SparseProducts {
 public:
  /// Finds the full columns, in one pass over the entries.
  SparseProducts(const Source& source, const Frame& frame);
  /// Takes them, in ascending order, from a caller who knows each column's mean and spread.
  SparseProducts(const Source& source, const Frame& frame, std::vector<Index> full);

  /// Takes a row-major block of a product, with its rows and columns. It may be changed. Several
  /// threads call it at once.
  using Sink = FunctionRef<void(Range, Range, Mat<double>)>;

  /// Z * v
  Matrix times(const MatrixRef& v, Arithmetic arithmetic) const;
  void times(const MatrixRef& v, Arithmetic arithmetic, Sink sink) const;
  /// Z' * u
  Matrix transposed_times(const MatrixRef& u, Arithmetic arithmetic) const;
  /// Z' * (Z * v)
  Matrix apply(const MatrixRef& v, Arithmetic arithmetic) const;
  /// Z * (Z' * u)
  Matrix apply_transposed(const MatrixRef& u, Arithmetic arithmetic) const;
  /// The lower triangle of Z' * Z, with zeros above it.
  Matrix cross() const;
  /// For each row i, the sum over j of column_weights[j] * Z(i, j)^2.
  Vector row_squares(const Array& column_weights) const;

 private:
  /// With A the one of Z and Z' whose rows are the stored lines: A * in, A' * in or A' * (A * in).
  enum class Steps : std::uint8_t { gather, scatter, both };
  template <class T>
  class Panel;
  class CrossProduct;

  void split(const Frame& frame, std::vector<Index> full);
  std::vector<Index> find_full_columns() const;
  /// Turns a loaded strip into one of S.
  void prepare(Strip& strip) const;
  /// Calls use(strip of S) for each strip of one part of the lines, within a span of their places.
  void for_strips(Index parts, Index part, Range span, FunctionRef<void(Strip&)> use) const;
  void for_strips(Index parts, Index part, FunctionRef<void(Strip&)> use) const {
    for_strips(parts, part, {0, matrix_.line_length()}, use);
  }
  /// To gather from CSC, it may call `sink` several times for a block, with terms of a sum.
  void multiply(const MatrixRef& in, Steps steps, Arithmetic arithmetic, Sink sink) const;
  Matrix multiply(const MatrixRef& in, Steps steps, Arithmetic arithmetic) const;
  Matrix scatter_then_gather(const MatrixRef& in, Arithmetic arithmetic) const;

  const Source& source_;
  const SparseMatrix& matrix_;
  Frame frame_;  // empty if S is the stored values themselves
  std::vector<Index> full_;
  Vector roots_, gain_, bias_;
  Array base_;  // otherwise S is y - base
};

}  // namespace eigenpca::detail
