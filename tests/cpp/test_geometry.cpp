#include <Eigen/Geometry>
#include <eigenpca/geometry.hpp>
#include <numeric>
#include <random>

#include "check.hpp"

namespace {

using Eigen::Index;
using Eigen::MatrixXd;

/// Uniform in a box with those sides, from the origin.
MatrixXd box(Index n, const Eigen::RowVector3d& sides) {
  std::mt19937 random(1);
  MatrixXd points(n, 3);
  for (Index i = 0; i < points.size(); ++i) {
    points(i) = static_cast<double>(random()) * 0x1p-32 * sides[i / n];
  }
  return points;
}

const Eigen::Matrix3d turn = Eigen::AngleAxisd(1, Eigen::Vector3d(2, 3, 6) / 7).matrix();

template <class K, class = void>
constexpr bool takes_as_k = false;
template <class K>
constexpr bool takes_as_k<K, std::void_t<decltype(eigenpca::local_pca(MatrixXd(), K()))>> = true;
static_assert(takes_as_k<int> && takes_as_k<std::size_t> && !takes_as_k<double> &&
              !takes_as_k<float>);

}  // namespace

TEST(axes_of_a_rectangle) {
  Eigen::Matrix<int, 2, 4> corners;
  corners << 0, 8, 5, -3, 0, 6, 10, 4;
  const eigenpca::PrincipalAxes r = eigenpca::principal_axes(corners.transpose());
  CHECK(r.direction.isApprox(Eigen::Vector2d(0.8, 0.6)));
  CHECK(r.box.isApprox(corners.transpose().cast<double>()));
  CHECK_NEAR(r.angle, 36.86989764584402, 1e-12);
  CHECK_NEAR(r.span_minmax, 10, 1e-13);
  CHECK_NEAR(r.span(1), 2 * std::sqrt(100.0 / 3), 1e-13);
  CHECK(r.reliability == eigenpca::Reliability::reliable && r.inliers.all());
  CHECK_NEAR((r.ellipse(1).row(0).transpose() - r.mean).squaredNorm(), r.eigenvalue, 1e-12);

  eigenpca::AxesOptions options;
  options.orient = {-1, 0};
  CHECK(eigenpca::principal_axes(corners.transpose(), options).axes.isApprox(-r.axes));
}

TEST(robust_axes_ignore_a_clump) {
  MatrixXd points = box(200, {100, 1, 1});
  points.topRows(4) = box(4, {1, 1, 1}).rowwise() + Eigen::RowVector3d(90, 60, 0);
  for (const char* name : {"trim", "mcd", "pursuit"}) {
    eigenpca::AxesOptions options;
    options.robust = eigenpca::parse_robust(name);
    const auto r = eigenpca::principal_axes(points * turn, options);
    CHECK_NEAR(std::abs(r.direction.dot(turn.row(0))), 1, 1e-5);
    CHECK(!r.inliers.head(4).any());
  }
}

TEST(mcd_finds_an_exact_plane) {
  MatrixXd points = box(50, {1, 1, 1});
  points.col(2).head(40).setZero();
  const eigenpca::MCD r = eigenpca::mcd(points * turn * 1e-9);
  CHECK(r.exact_fit && r.support.count() == 27);
  CHECK(r.inliers.head(40).all() && r.inliers.count() == 40);
}

TEST(groups_equal_separate_calls) {
  const MatrixXd points = box(60, {5, 2, 1});
  Eigen::VectorXi labels = Eigen::VectorXi::Constant(60, 9);
  labels.tail(25).setConstant(-4);
  const eigenpca::GroupedAxes r = eigenpca::grouped_axes(points, labels);
  CHECK(r.labels[0] == -4 && r.counts[1] == 35);
  CHECK(r.axes[1] == eigenpca::principal_axes(points.topRows(35)).axes);
  CHECK(r.span(3) == r.span_3sigma);
  CHECK_REFUSES("2 entries", eigenpca::grouped_axes(points, std::vector<int>{1, 2}));
}

TEST(neighbours_match_a_brute_force_search) {
  // Whole coordinates give many ties, and the first rows coincide.
  MatrixXd points = box(400, {12, 9, 5}).array().round();
  points.topRows(50).setOnes();
  for (const Index k : {5, 20, 40, 90}) {
    const eigenpca::LocalPCA r = eigenpca::local_pca(points, k);
    for (Index i = 0; i < points.rows(); i += 7) {
      const Eigen::VectorXd squares = (points.rowwise() - points.row(i)).rowwise().squaredNorm();
      std::vector<Index> rows(points.rows());
      std::iota(rows.begin(), rows.end(), 0);
      std::stable_sort(rows.begin(), rows.end(),
                       [&](Index a, Index b) { return squares[a] < squares[b]; });
      rows.resize(k);
      const auto expected = eigenpca::principal_axes(MatrixXd(points(rows, Eigen::seqN(0, 3))));
      CHECK_NEAR((r.eigenvalues.row(i).transpose() - expected.eigenvalues).norm(), 0, 1e-12);
      CHECK(r.valid[i] == (expected.eigenvalues[1] > 0));
    }
  }
}

TEST(normals_in_map_coordinates_face_the_viewpoint) {
  const Eigen::RowVector3d place(4.5e5, 5.4e6, 0);
  const MatrixXd patch = (box(200, {0.1, 0.1, 0}) * turn).rowwise() + place;
  const Eigen::RowVector3d eye = place - turn.row(2);
  eigenpca::LocalOptions options;
  options.radius = 0.03;
  options.viewpoint = {eye[0], eye[1], eye[2]};
  const eigenpca::LocalPCA r = eigenpca::local_pca(patch, 0, options);
  CHECK(r.valid.all());
  CHECK_NEAR((r.normals.rowwise() + turn.row(2)).cwiseAbs().maxCoeff(), 0, 1e-6);
}

TEST(an_l_has_two_branches_and_one_alignment) {
  MatrixXd shape(300, 3);
  shape << box(200, {60, 1, 1}), box(100, {1, 30, 1});
  const eigenpca::Branches parts = eigenpca::branches(shape);
  CHECK(parts.axes.size() == 2);
  CHECK_NEAR(parts.axes[1].angle, 90, 1);
  CHECK(eigenpca::direction_field(shape).col(0).head(200).mean() > 0.95);

  const eigenpca::Alignment r = eigenpca::align(shape, (shape * turn.transpose()).array() + 5);
  CHECK(r.transform.topLeftCorner(3, 3).isApprox(turn, 1e-10));
  CHECK(r.transform.col(3).isApprox(Eigen::Vector4d(5, 5, 5, 1), 1e-10));
  CHECK(r.rmse < 1e-10 && !r.ambiguous);
}

TEST(a_box_weights_and_normals_at_other_places) {
  const MatrixXd points = box(3000, {5, 2, 1}) * turn;
  const eigenpca::BoundingBox least = eigenpca::bounding_box(points);
  CHECK(least.volume <= 10 && least.volume > 9.8);
  CHECK(least.corners.colwise().mean().isApprox(least.center.transpose()));

  eigenpca::AxesOptions options;
  options.weights = {1, 3};
  CHECK(eigenpca::principal_axes(Eigen::Matrix2d::Identity(), options)
            .mean.isApprox(Eigen::Vector2d(0.25, 0.75)));

  const MatrixXd sphere = (box(500, {1, 1, 1}).array() - 0.5).matrix().rowwise().normalized();
  eigenpca::LocalOptions outward;
  outward.orient = eigenpca::Orient::consistent;
  const eigenpca::LocalPCA r = eigenpca::local_pca(sphere, 2 * turn, 15, outward);
  CHECK((r.counts == 15).all() && r.normals.cwiseProduct(turn).rowwise().sum().minCoeff() > 0.95);
}

TEST(bad_points_are_refused) {
  const MatrixXd points = box(10, {1, 1, 1});
  CHECK_REFUSES("transpose", eigenpca::principal_axes(points.transpose()));
  CHECK_REFUSES("at least 2", eigenpca::branches(points.topRows(1)));
  CHECK_REFUSES("infinity at row 0", eigenpca::mcd(points / 0.0));
  CHECK_REFUSES("k is 20", eigenpca::local_pca(points));
}
