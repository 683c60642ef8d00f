// Which arithmetic a fit takes, as the kernel table sees it, and that each meets the bound.
#include <atomic>

#include "data.hpp"
#include "kernels/dispatch.hpp"

using namespace data;
using namespace eigenpca::detail;
using eigenpca::PCA;
using eigenpca::Solver;

namespace {

/// Counts the tiles of each kind of cross product, for as long as it lives.
struct Watch {
  static inline Kernels real;
  static inline std::atomic<int> rounded, bytes, floats, doubles;

  Watch() {
    real = kernels();
    rounded = bytes = floats = doubles = 0;
    kernels().f32.cross = [](auto... all) { ++floats, real.f32.cross(all...); };
    kernels().f64.cross = [](auto... all) { ++doubles, real.f64.cross(all...); };
    if (!has_integers()) return;
    kernels().integer.cross = [](auto... all) { ++rounded, real.integer.cross(all...); };
    kernels().integer.exact_cross = [](auto... all) { ++bytes, real.integer.exact_cross(all...); };
  }
  Watch(const Watch&) = delete;
  ~Watch() { kernels() = real; }

  static bool has_integers() { return real.integer.cross != nullptr; }
};

void check_float_bound(const PCA& model, const MatrixXd& centred, const VectorXd& values) {
  check_bound(model, centred, values, 1e-4, 1e-6, 1e-5);
}

}  // namespace

TEST(floats_are_multiplied_in_16_bits_on_either_side) {
  const VectorXd values = power_law(70);
  for (const auto& [rows, cols] : {std::pair{8001, 71}, {71, 8001}}) {
    const MatrixXd x = with_spectrum(rows, cols, values);
    const Watch watch;
    check_float_bound(PCA(keeping(12)).fit(x.cast<float>().eval()), x, values);
    CHECK(Watch::has_integers() ? Watch::rounded > 0 && Watch::floats == 0 : Watch::floats > 0);
    CHECK(Watch::doubles == 0);
  }
}

TEST(a_flat_spectrum_keeps_float_tiles) {
  const VectorXd values = VectorXd::LinSpaced(70, 1, 0.99);
  const MatrixXd x = with_spectrum(2000, 70, values);
  const Watch watch;
  check_float_bound(PCA(keeping(12)).fit(x.cast<float>().eval()), x, values);
  CHECK(Watch::floats > 0 && Watch::rounded == 0 && Watch::doubles == 0);
}

TEST(a_null_direction_is_mended_without_a_second_cross_product) {
  MatrixXd x = with_spectrum(8000, 70, power_law(70)).cast<float>().cast<double>();
  x.col(69) = x.col(3);
  const Watch watch;
  const PCA model = PCA().fit(x.cast<float>().eval());
  CHECK(model.report().rank == 69 && model.singular_values()[69] == 0);
  CHECK(Watch::rounded + Watch::floats > 0);
}

TEST(the_product_of_bytes_is_exact) {
  // So many rows would overflow 32 bits, if the sums stayed there.
  const Index rows = 70000;
  const auto bit = [](Index i, Index j) {
    return static_cast<std::uint8_t>((i >> (j % 4)) % 2 * 255);
  };
  const auto x = Eigen::Matrix<std::uint8_t, -1, -1>::NullaryExpr(rows, 64, bit).eval();
  const Watch watch;
  const VectorXd found = PCA().partial_fit(x).singular_values();
  CHECK(Watch::has_integers() ? Watch::bytes > 0 : Watch::floats > 0);
  for (Index i = 0; i < 64; ++i) CHECK_NEAR(found[i], i < 4 ? 510 * std::sqrt(rows) : 0, 1e-8);
}

TEST(doubles_are_multiplied_cheaply_and_then_corrected) {
  const VectorXd values = power_law(30);
  const MatrixXd x = with_spectrum(6000, 600, values);
  const Watch watch;
  check_bound(PCA(keeping(4, Solver::covariance_eigh)).fit(x), x, values);
  CHECK(Watch::has_integers() ? Watch::rounded > 0 && Watch::doubles == 0 : Watch::doubles > 0);
}

TEST(a_rank_below_k_is_not_multiplied_cheaply) {
  const VectorXd values = power_law(3);
  const MatrixXd x = with_spectrum(6000, 600, values);
  const Watch watch;
  const PCA model = PCA(keeping(5, Solver::covariance_eigh)).fit(x);
  CHECK(Watch::rounded == 0 && model.report().rank == 3);
  for (Index i = 0; i < 3; ++i)
    CHECK_NEAR(model.singular_values()[i], values[i], 1e-10 * values[0]);
}

TEST(bytes_that_are_held_as_doubles_are_multiplied_as_bytes) {
  MatrixXd x = (127 + 50 * normal(3000, 130).array()).round().max(0).min(255);
  const VectorXd expected = PCA().fit(x.cast<std::uint8_t>().eval()).singular_values();
  const auto tiles_of_doubles = [&] {
    const Watch watch;
    const VectorXd found = PCA().fit(x).singular_values();
    return std::pair(Watch::doubles.load(), found);
  };
  CHECK(tiles_of_doubles() == std::pair(0, expected));
  for (const double other : {-1.0, 256.0, 7 + 1e-15, 1e-300, -0x1p52, 0x1p52}) {
    x(2999, 129) = other;
    CHECK(tiles_of_doubles().first > 0);
  }
}
