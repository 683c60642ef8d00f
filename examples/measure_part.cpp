// Measures a part's angle and length from noisy edge points, some of them on a speck of dirt.
#include <Eigen/Geometry>
#include <cstdio>
#include <eigenpca/geometry.hpp>
#include <random>

int main() {
  // The edge of an oval part, 100 long and 20 wide, that lies at 27 degrees.
  constexpr double pi = 3.141592653589793;
  const Eigen::Rotation2Dd turn(27 * pi / 180);
  std::mt19937 random(0);
  std::normal_distribution<double> normal;
  const auto noise = [&] { return Eigen::Vector2d{normal(random), normal(random)}; };

  Eigen::MatrixX2d points(412, 2);
  for (int i = 0; i < 400; ++i) {
    const Eigen::Vector2d edge(50 * std::cos(pi * i / 200), 10 * std::sin(pi * i / 200));
    points.row(i) = Eigen::Vector2d(320, 240) + turn * edge + 0.3 * noise();
  }
  for (int i = 400; i < 412; ++i) points.row(i) = Eigen::Vector2d(310, 300) + 1.5 * noise();

  eigenpca::AxesOptions options;
  options.robust = eigenpca::Robust::trim;
  const eigenpca::PrincipalAxes part = eigenpca::principal_axes(points, options);

  std::printf("angle    %.1f +/- %.1f degrees (%s)\n", part.angle, part.angle_error,
              eigenpca::name_of(part.reliability));
  std::printf("length   %.1f\n", part.span_minmax);
  std::printf("width    %.1f\n", part.extents[1]);
  std::printf("outliers %td\n", points.rows() - part.inliers.count());
}
