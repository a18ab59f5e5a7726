#include <gtest/gtest.h>

#include <numbers>

#include "numerics/fisher_volume.hpp"
#include "numerics/lyapunov.hpp"
#include "numerics/random.hpp"
#include "numerics/whiteness.hpp"

namespace latdim::numerics {
namespace {

using std::numbers::pi;

TEST(MatrixPowers, SumsMatchPlainLoops) {
  RandomStream random(1);
  const Matrix a = limit_spectral_radius(random.draw_normal(5, 5), 0.6);
  const Matrix x = compute_gram_matrix(random.draw_normal(5, 5));
  const auto computed = MatrixPowers::try_compute(a);
  if (!computed) FAIL() << "the powers do not converge";
  const MatrixPowers& powers = *computed;
  Matrix power = make_identity(5);
  Matrix sum = Matrix::Zero(5, 5);
  Matrix convolution = sum;
  for (Index n = 0; n < 300; ++n) {
    EXPECT_LT(compute_max_abs(powers.compute_power(n) - power), 1e-12) << n;
    EXPECT_LT(compute_max_abs(powers.sum_lyapunov_terms(x, n) - sum), 1e-11) << n;
    EXPECT_LT(compute_max_abs(powers.compute_convolution(x, n) - convolution), 1e-11) << n;
    if (n >= powers.compute_horizon()) {
      EXPECT_LT(compute_max_abs(power), 1e-15) << n;
    }
    sum += apply_congruence(power, x);
    convolution = multiply_matrices(a, convolution) + multiply_matrices(x, power);
    power = multiply_matrices(power, a);
  }
  EXPECT_LT(compute_max_abs(powers.solve_lyapunov(x) - sum), 1e-11);
  EXPECT_FALSE(MatrixPowers::try_compute(make_identity(2)));
}

TEST(FisherVolume, NoiselessPoleIntegratesToPi) {
  double integral = 0;
  for (int node = 0; node < 200; ++node) {
    const double angle = ((node + 0.5) / 200 - 0.5) * pi;
    const auto [vv, vp, pp] = compute_mode_information(1e12, std::sin(angle));
    integral += std::sqrt(pp - vp * vp / vv) * std::cos(angle) * pi / 200;
  }
  EXPECT_NEAR(integral, pi, 1e-4);
}

TEST(FisherVolume, InformationMatchesWhittlesFormula) {
  const double variance = 1.7;
  const double pole = -0.6;
  std::array<double, 4> sums{};
  for (int node = 0; node < 400; ++node) {
    const auto compute_log_spectrum = [node](double s, double a) {
      return std::log1p(s * (1 - a * a) / (1 + a * a - 2 * a * std::cos((node + 0.5) * pi / 400)));
    };
    const double by_variance = (compute_log_spectrum(variance + 1e-6, pole) -
                                compute_log_spectrum(variance - 1e-6, pole)) /
                               2e-6;
    const double by_pole = (compute_log_spectrum(variance, pole + 1e-6) -
                            compute_log_spectrum(variance, pole - 1e-6)) /
                           2e-6;
    const double spectrum = std::exp(compute_log_spectrum(variance, pole));
    sums[0] += by_variance * by_variance / 800;
    sums[1] += by_variance * by_pole / 800;
    sums[2] += by_pole * by_pole / 800;
    sums[3] += (spectrum - 1) * (spectrum - 1) / spectrum / 400;
  }
  for (std::size_t i = 0; i < 3; ++i)
    EXPECT_NEAR(compute_mode_information(variance, pole)[i], sums[i], 1e-7);
  EXPECT_NEAR(compute_direction_information(variance, pole), sums[3], 1e-9);
}

TEST(FisherVolume, StaticVolumesMatchClosedForms) {
  // A variance alone has the information 1 / (2 (1 + s)^2).
  EXPECT_NEAR(compute_mode_log_volume(10, 0, false), std::log(std::log(11.0) / std::sqrt(2.0)),
              1e-3);
  // With one angle: pi times the integral of s / (sqrt(2) (1 + s)^1.5).
  const double rotation_volume = pi * std::sqrt(2.0) * (std::sqrt(11.0) + 1 / std::sqrt(11.0) - 2);
  EXPECT_NEAR(compute_mode_log_volume(10, 1, false), std::log(rotation_volume), 1e-3);
  EXPECT_NEAR(compute_noise_log_volume(0, 0, 3), std::log(pi * pi / 2), 1e-12);
}

TEST(WhitenessTest, RejectsWhiteNoiseAtNominalRateAndAutocorrelationAlways) {
  const std::vector<Index> lengths{150, 50, 1, 99};
  int false_positive_count = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    RowMatrix rows = RandomStream(seed).draw_normal(300, 3);
    if (test_whiteness(rows, lengths).p_value < 0.05) ++false_positive_count;
    for (Index t = 1; t < rows.rows(); ++t) rows(t, 0) += 0.8 * rows(t - 1, 0);
    EXPECT_LT(test_whiteness(rows, lengths).p_value, 0.01);
  }
  EXPECT_NEAR(false_positive_count, 20, 13);
}

TEST(WhitenessTest, CountsEveryPairOfALongTrialOnce) {
  const std::vector<Index> lengths{8195, 4096, 7};
  const RowMatrix rows = RandomStream(1).draw_normal(8195 + 4096 + 7, 1);
  const WhitenessTest whiteness = test_whiteness(rows, lengths);
  for (Index lag = 1; lag <= whiteness.lags; ++lag) {
    double sum = 0;
    Index start = 0;
    for (const Index length : lengths) {
      for (Index t = lag; t < length; ++t) sum += rows(start + t) * rows(start + t - lag);
      start += length;
    }
    EXPECT_NEAR(whiteness.autocorrelation(lag - 1), sum / rows.squaredNorm(), 1e-12);
  }
}

TEST(Products, MatchEigenAtEverySmallShape) {
  RandomStream random(2);
  for (Index rows = 0; rows < 14; ++rows) {
    for (Index columns = 0; columns < 10; ++columns) {
      const Matrix parent = random.draw_normal(rows + 2, 5);
      const auto a = parent.middleRows(1, rows);
      const Matrix b = random.draw_normal(5, columns);
      const Matrix expected = a.lazyProduct(b);
      EXPECT_LT(compute_max_abs(multiply_matrices(a, b) - expected), 1e-13);
      EXPECT_LT(compute_max_abs(multiply_transposed_right(a, b.transpose()) - expected), 1e-13);
      EXPECT_LT(compute_max_abs(multiply_transposed_left(a.transpose(), b) - expected), 1e-13);
    }
  }
}

}  // namespace
}  // namespace latdim::numerics
