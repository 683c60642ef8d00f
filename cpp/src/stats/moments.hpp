#pragma once

#include "base/numbers.hpp"
#include "data/noise.hpp"

namespace eigenpca::detail {

/// The count, mean and centred scatter of some rows. Each column is in a unit of its own, a power
/// of two, so that no square overflows or underflows: the sums are of x * unit.
struct Moments {
  double weight = 0;  ///< The sum of the rows' weights.
  Index rows = 0;     ///< The rows with a weight above zero.
  Array unit;
  Array shift;  ///< The mean is shift + offset, which keeps twice a double's digits.
  Array offset;
  Array squares;     ///< The diagonal of the scatter.
  Matrix scatter;    ///< The weighted sum of centred outer products: lower triangle, or empty.
  Noise noise = {};  ///< What cheap arithmetic left in the scatter.
  Matrix lost = {};  ///< What merging has rounded off the scatter, or empty (Kahan, 1965).

  Index cols() const { return unit.size(); }
  Array mean() const { return shift / unit + offset / unit; }

  /// Whether every value seen in the column was zero.
  bool blank(Index col) const { return shift[col] == 0 && offset[col] == 0 && squares[col] == 0; }

  /// Expresses the same moments in other units.
  void convert(const Array& new_unit);

  /// Brings both into units that suit both.
  void share_units(Moments& other);

  /// Multiplies the weight of every row by `factor`, from 0 to 1.
  void reweigh(double factor);

  /// Adds other rows (Chan, Golub and LeVeque, 1979). If `other` has no scatter and this has one,
  /// the caller adds the missing part.
  void merge(Moments other);

  /// Adds other columns of the same rows. Neither has a scatter.
  void append(const Moments& other);
};

/// `front` and then `back`.
void append(Array& front, const Array& back);

}  // namespace eigenpca::detail
