// The QR and singular value decompositions.
#include <Eigen/QR>
#include <Eigen/SVD>

#include "kernels/isa/common.hpp"

namespace eigenpca::detail::EIGENPCA_ISA {
namespace {

template <class Decomposition>
bool svd_by(Mat<double> a, double* values) {
  const Decomposition solver(Eigen::MatrixXd(stored(a)));
  if (solver.info() != Eigen::Success) return false;
  stored(a) = solver.matrixV();
  Eigen::VectorXd::Map(values, a.cols) = solver.singularValues();
  return true;
}

// The input is square, so neither needs its QR step, which is most of their compile time.
bool svd(Mat<double> a, double* values) {
  constexpr int vectors = Eigen::ComputeFullV;
  using Small = Eigen::JacobiSVD<Eigen::MatrixXd, vectors | Eigen::NoQRPreconditioner>;
  using Large = Eigen::BDCSVD<Eigen::MatrixXd, vectors | Eigen::DisableQRDecomposition>;
  return a.cols <= 8 ? svd_by<Small>(a, values) : svd_by<Large>(a, values);
}

void triangularize(Mat<double> a) {
  auto map = stored(a);
  const Eigen::HouseholderQR<Eigen::Ref<Eigen::MatrixXd>> in_place(map);
  map.triangularView<Eigen::StrictlyLower>().setZero();
}

}  // namespace

void install_svd(Kernels& table) {
  table.svd = svd;
  table.triangularize = triangularize;
}

}  // namespace eigenpca::detail::EIGENPCA_ISA
