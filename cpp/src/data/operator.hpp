#pragma once

#include "base/numbers.hpp"

namespace eigenpca::detail {

/// A symmetric positive semidefinite matrix that is known by its products.
class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  virtual Index size() const = 0;
  virtual Matrix apply(const MatrixRef& v) const = 0;
  /// The rough time of apply() for `width` vectors, on all threads.
  virtual double seconds(Index width) const = 0;
  /// The fewest vectors that make good use of one apply(), if `count` eigenvectors are wanted.
  virtual Index least_width(Index count) const = 0;
};

}  // namespace eigenpca::detail
