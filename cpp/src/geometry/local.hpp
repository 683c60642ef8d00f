// What local_pca and direction_field share.
#pragma once

#include "eigenpca/geometry_plain.hpp"
#include "geometry/neighbours.hpp"

namespace eigenpca::detail::geometry {

/// Reads points for a neighbour search, and checks k. They are not moved, so distances stay exact.
Cloud read_for_search(const DenseView& points, std::optional<Index> k);

/// Only the normals, the directions, the counts and the eigenvalues, which are in the cloud's
/// units.
plain::LocalPCA fit_locally(const Cloud& cloud, const Tree& tree, Reach reach, bool weighted);

/// Flips normals so that they agree over each connected surface, and point out of a closed one.
/// `k` is the size of the neighbourhoods that they came from, or 0 if that varies.
void orient_consistently(const Tree& tree, Index k, plain::Matrix& normals);

/// Writes and reads a row of two or three columns.
inline void put(plain::Matrix& matrix, Index row, const Vec3& vector) {
  double* const to = &matrix.values[row * matrix.cols];
  to[0] = vector[0];
  to[1] = vector[1];
  if (matrix.cols == 3) to[2] = vector[2];
}

inline Vec3 get(const plain::Matrix& matrix, Index row) {
  const double* const from = &matrix.values[row * matrix.cols];
  return {from[0], from[1], matrix.cols == 3 ? from[2] : 0};
}

}  // namespace eigenpca::detail::geometry
