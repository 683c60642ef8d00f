// Many 3 x 3 symmetric eigenproblems at once, by Jacobi rotations. Closed forms lose the smallest
// eigenvector of nearly collinear points; rotations do not, and vectorise across the matrices.
#include <cmath>

#include "kernels/table.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

// The table's rows: 3 diagonal entries, the entry opposite each, and 3 vectors of 3 coordinates.
constexpr int opposite = 3;
constexpr int vectors = 6;

EIGENPCA_INLINE bool negligible(double entry, double first, double second) {
  return entry * entry <= 1e-33 * std::fabs(first * second) + 1e-200;
}

/// Zeroes entry (P, Q) of each matrix. A negligible entry turns nothing, so no matrix's result
/// depends on how long the others take.
template <int P, int Q>
void rotate(double* table, Index count, Index stride) {
  constexpr int R = 3 - P - Q;
  EIGENPCA_IVDEP
  for (Index i = 0; i < count; ++i) {
    const auto entry = [&](int row) -> double& { return table[row * stride + i]; };
    const double pp = entry(P);
    const double qq = entry(Q);
    const double pq = entry(opposite + R);
    const double gap = qq - pp;
    const double root = std::sqrt(gap * gap + 4 * pq * pq + 1e-300);
    const double tangent = 2 * pq / (gap + std::copysign(root, gap));
    const double t = negligible(pq, pp, qq) ? 0 : tangent;
    const double c = 1 / std::sqrt(1 + t * t);
    const double s = t * c;
    const auto turn = [&](int first, int second) {
      const double a = entry(first);
      const double b = entry(second);
      entry(first) = c * a - s * b;
      entry(second) = s * a + c * b;
    };
    entry(P) = pp - t * pq;
    entry(Q) = qq + t * pq;
    entry(opposite + R) = 0;
    turn(opposite + Q, opposite + P);
    for (int j = 0; j < 3; ++j) turn(vectors + 3 * P + j, vectors + 3 * Q + j);
  }
}

/// Whether entry (P, Q) of any matrix needed a rotation.
template <int P, int Q>
bool improve(double* table, Index count, Index stride) {
  const double* pq = table + (opposite + 3 - P - Q) * stride;
  Index left = 0;
  for (Index i = 0; i < count; ++i) {
    left += negligible(pq[i], table[P * stride + i], table[Q * stride + i]) ? 0 : 1;
  }
  if (left > 0) rotate<P, Q>(table, count, stride);
  return left > 0;
}

template <int P, int Q>
void put_larger_first(double* table, Index count, Index stride) {
  EIGENPCA_IVDEP
  for (Index i = 0; i < count; ++i) {
    const bool swap = table[P * stride + i] < table[Q * stride + i];
    const auto order = [&](int first, int second) {
      const double a = table[first * stride + i];
      const double b = table[second * stride + i];
      table[first * stride + i] = swap ? b : a;
      table[second * stride + i] = swap ? a : b;
    };
    order(P, Q);
    for (int j = 0; j < 3; ++j) order(vectors + 3 * P + j, vectors + 3 * Q + j);
  }
}

void eigh3(double* table, Index count, Index stride) {
  // Each matrix is scaled to a trace of 1, so that its squares stay in range.
  double* trace = table + 15 * stride;
  EIGENPCA_IVDEP
  for (Index i = 0; i < count; ++i) {
    trace[i] = std::fabs(table[i] + table[stride + i] + table[2 * stride + i]) + 1e-300;
    const double inverse = 1 / trace[i];
    for (int e = 0; e < vectors; ++e) table[e * stride + i] *= inverse;
    for (int e = 0; e < 9; ++e) table[(vectors + e) * stride + i] = e % 4 == 0 ? 1 : 0;
  }
  for (int sweep = 0; sweep < 16; ++sweep) {
    bool turned = improve<0, 1>(table, count, stride);
    turned |= improve<0, 2>(table, count, stride);
    turned |= improve<1, 2>(table, count, stride);
    if (!turned) break;
  }
  for (int a = 0; a < 3; ++a) {
    double* values = table + a * stride;
    for (Index i = 0; i < count; ++i) values[i] = (values[i] > 0 ? values[i] : 0) * trace[i];
  }
  put_larger_first<0, 1>(table, count, stride);
  put_larger_first<1, 2>(table, count, stride);
  put_larger_first<0, 1>(table, count, stride);
}

}  // namespace

void install_eigh3(Kernels& table) { table.eigh3 = eigh3; }

}  // namespace eigenpca::detail::EIGENPCA_ISA
