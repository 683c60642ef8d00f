// Describes the caller's Eigen objects as views. Inline only; works with Eigen 3.4 and 5.
#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "eigenpca/view.hpp"

namespace eigenpca {

template <class Scalar>
constexpr Type type_of() {
  if constexpr (std::is_same_v<Scalar, double>) {
    return Type::float64;
  } else if constexpr (std::is_same_v<Scalar, float>) {
    return Type::float32;
  } else if constexpr (std::is_same_v<Scalar, Eigen::half>) {
    return Type::float16;
  } else {
    static_assert(std::is_integral_v<Scalar>, "eigenpca reads double, float, half and integers");
    constexpr Type by_size[2][4] = {{Type::uint8, Type::uint16, Type::uint32, Type::uint64},
                                    {Type::int8, Type::int16, Type::int32, Type::int64}};
    return by_size[std::is_signed_v<Scalar> ? 1 : 0][sizeof(Scalar) == 8 ? 3 : sizeof(Scalar) / 2];
  }
}

/// Returns `use(view of x)`. Matrices, maps and blocks are read in place; an expression that has no
/// storage is evaluated first.
template <class Derived, class Use>
auto with_view(const Eigen::DenseBase<Derived>& x, const Use& use) {
  if constexpr ((Derived::Flags & Eigen::DirectAccessBit) != 0) {
    using Scalar = typename Derived::Scalar;
    constexpr Index size = sizeof(Scalar);
    const Derived& m = x.derived();
    return use(DenseView{m.data(), type_of<Scalar>(), m.rows(), m.cols(), m.rowStride() * size,
                         m.colStride() * size});
  } else {
    return with_view(x.eval(), use);
  }
}

/// A writable view of a matrix, map or block of float or double.
template <class Dense>
OutputView output_view(Dense& out) {
  using Scalar = typename Dense::Scalar;
  static_assert(std::is_same_v<Scalar, double> || std::is_same_v<Scalar, float>,
                "eigenpca writes double or float");
  return {out.data(),     std::is_same_v<Scalar, float>, out.rows(), out.cols(), out.rowStride(),
          out.colStride()};
}

}  // namespace eigenpca
