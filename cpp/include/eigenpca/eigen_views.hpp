// Describes the caller's Eigen objects as views. Inline only; works with Eigen 3.4 and 5.
#pragma once

#include <Eigen/Core>
#include <type_traits>
#include <utility>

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

namespace detail {

/// Whether X is an indexed view, such as x(Eigen::seq(0, 8, 2), all), or is built on one. Eigen 5
/// says that these have strides, but gives wrong ones for some.
template <class X, class = void>
struct IsIndexed : std::false_type {};

template <class X>
using Nested = std::decay_t<decltype(std::declval<const X&>().nestedExpression())>;

template <class X, class Rows, class Cols>
std::true_type is_indexed_view(const Eigen::IndexedView<X, Rows, Cols>*);
std::false_type is_indexed_view(const void*);

template <class X>
struct IsIndexed<X, std::void_t<Nested<X>>>
    : std::disjunction<decltype(is_indexed_view(std::declval<X*>())), IsIndexed<Nested<X>>> {};

template <class X>
constexpr bool has_strides = (X::Flags & Eigen::DirectAccessBit) != 0 && !IsIndexed<X>::value;

}  // namespace detail

/// Column-major whatever the caller's EIGEN_DEFAULT_TO_ROW_MAJOR, to map the library's matrices.
using ColumnMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor>;

/// Returns `use(view of x)`. Matrices, maps and blocks are read in place; an indexed view, or an
/// expression that has no storage, is evaluated first.
template <class Derived, class Use>
auto with_view(const Eigen::DenseBase<Derived>& x, const Use& use) {
  if constexpr (detail::has_strides<Derived>) {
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
  static_assert(detail::has_strides<Dense>, "eigenpca writes into a matrix, a map or a block");
  return {out.data(),     std::is_same_v<Scalar, float>, out.rows(), out.cols(), out.rowStride(),
          out.colStride()};
}

}  // namespace eigenpca
