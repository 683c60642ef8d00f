// Test data, and a check of the accuracy bound against singular values that are known by design.
#pragma once

#include <eigenpca/pca.hpp>
#include <random>

#include "check.hpp"

namespace data {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

inline MatrixXd normal(Index rows, Index cols, unsigned seed = 0) {
  std::mt19937 engine(seed);
  std::normal_distribution<double> draw;
  return MatrixXd::NullaryExpr(rows, cols, [&] { return draw(engine); });
}

/// Columns of the cosine transform: orthonormal, and from `first` = 1 on also centred.
inline MatrixXd cosines(Index rows, Index cols, Index first) {
  return MatrixXd::NullaryExpr(rows, cols, [=](Index i, Index j) {
    const Index turn = (2 * i + 1) * (j + first) % (4 * rows);
    return std::cos(std::acos(-1.0) * turn / (2.0 * rows)) *
           std::sqrt((j + first == 0 ? 1.0 : 2.0) / rows);
  });
}

inline MatrixXd with_spectrum(Index rows, Index cols, const VectorXd& values) {
  return cosines(rows, values.size(), 1) * values.asDiagonal() *
         cosines(cols, values.size(), 0).transpose();
}

inline VectorXd power_law(Index count) {
  return Eigen::ArrayXd::LinSpaced(count, 1, count).pow(-0.7);
}
inline VectorXd geometric(Index count) { return (-Eigen::ArrayXd::LinSpaced(count, 0, 30)).exp(); }

inline void check_bound(const eigenpca::PCA& model, const MatrixXd& centred, const VectorXd& values,
                        double relative = 1e-8, double absolute = 1e-13, double residual = 1e-8) {
  const VectorXd found = model.singular_values();
  const MatrixXd v = model.components().transpose();
  for (Index i = 0; i < found.size(); ++i) {
    const double exact = i < values.size() ? values[i] : 0;
    CHECK_NEAR(found[i], exact, relative * exact + absolute * values[0]);
  }
  const MatrixXd misses = centred.transpose() * (centred * v) - v * found.cwiseAbs2().asDiagonal();
  CHECK_NEAR(misses.colwise().norm().maxCoeff(), 0, residual * values[0] * values[0]);
  CHECK((v.transpose() * v).isIdentity(1e-12));
}

inline eigenpca::Options keeping(eigenpca::Components k,
                                 eigenpca::Solver solver = eigenpca::Solver::automatic) {
  eigenpca::Options options;
  options.n_components = k;
  options.svd_solver = solver;
  return options;
}

}  // namespace data
