#include "allocentric/gibbs.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace latdim::allocentric {
namespace {

constexpr int kDraws = 40'000;

template <class Draw>
Vector compute_sample_mean(const Draw& draw) {
  Vector sum = draw();
  for (int i = 1; i < kDraws; ++i) sum += draw();
  return sum / kDraws;
}

TEST(Gibbs, MotionFollowsItsNormalInverseGammaPosterior) {
  RandomStream random(1);
  const NormalInverseGamma prior{3, 0.7, 2};
  for (const Index size : {1, 2}) {
    const Matrix steps = random.draw_normal(size, 9).array() + 1.5;
    const Moments moments{9, Matrix::Constant(1, 1, 9), steps.rowwise().sum(),
                          steps.rowwise().squaredNorm()};
    const Vector average = steps.rowwise().mean();
    const double beta = prior.beta + (steps.colwise() - average).squaredNorm() / 2 +
                        9.0 * 2 / 11 * average.squaredNorm() / 2;
    const double variance = beta / (prior.alpha + 4.5 * static_cast<double>(size) - 1);
    const double centre = 9 * average(0) / 11;
    const Vector actual = compute_sample_mean([&] {
      const Regression drawn = draw_motion(prior, moments, random);
      return Vector{
          {drawn.noise.values(0), drawn.weights(0), std::pow(drawn.weights(0) - centre, 2)}};
    });
    EXPECT_NEAR(actual(0) / variance, 1, 0.01);
    EXPECT_NEAR(actual(1), centre, 0.01);
    EXPECT_NEAR(actual(2) / (variance / 11), 1, 0.03);
  }
}

TEST(Gibbs, MStepFindsThePosteriorMode) {
  RandomStream random(2);
  const NormalInverseGamma prior{3, 0.7, 2};
  for (const Index size : {1, 2}) {
    const Matrix steps = random.draw_normal(size, 9).array() + 1.5;
    RegressionConstraints rules = make_free_constraints(1, {});
    rules.prior = prior.convert_to_prior(size);
    Regression fitted{Vector::Zero(size), {CovarianceForm::kIsotropic, Vector::Ones(size)}};
    run_m_step(fitted,
               {9, Matrix::Constant(1, 1, 9), steps.rowwise().sum(), steps.rowwise().squaredNorm()},
               rules);
    const Vector mean = steps.rowwise().sum() / 11;
    const double squares =
        (steps.colwise() - mean).squaredNorm() + prior.lambda * mean.squaredNorm();
    EXPECT_LT(compute_max_abs(fitted.weights - mean), 1e-10);
    EXPECT_NEAR(fitted.noise.values(0),
                (2 * prior.beta + squares) / (2 * prior.alpha + 2 + 10.0 * size), 1e-10);
  }
}

TEST(Gibbs, TablesHaveTheirClosedFormMean) {
  RandomStream random(3);
  double expected = 0;
  for (int seated = 0; seated < 30; ++seated) expected += 2.5 / (2.5 + seated);
  EXPECT_NEAR(compute_sample_mean(
                  [&] { return Vector::Constant(1, draw_table_count(30, 2.5, random)).eval(); })(0),
              expected, 0.04);
}

// With two states the global weights have one free parameter, so quadrature gives the posterior.
TEST(Gibbs, TransitionsFollowTheStickyHdpPosterior) {
  const StickyHdp prior{4, 3, 6};
  const Matrix counts{{9, 1}, {7, 3}};
  Vector expected = Vector::Zero(2);
  double mass = 0;
  for (int node = 0; node < 2000; ++node) {
    const double first = (node + 0.5) / 2000;
    const Matrix shapes = prior.alpha * Matrix{{first, 1 - first}, {first, 1 - first}} +
                          prior.kappa * make_identity(2);
    double weight = std::pow(first * (1 - first), prior.gamma / 2 - 1);
    for (Index k = 0; k < 4; ++k)
      weight *= std::tgamma(shapes(k) + counts(k)) / std::tgamma(shapes(k));
    mass += weight;
    expected +=
        weight * Vector{{first, (shapes(1, 0) + counts(1, 0)) / (shapes + counts).row(1).sum()}};
  }
  RandomStream random(4);
  Vector global_weights = Vector::Constant(2, 0.5);
  Matrix transitions(2, 2);
  const Vector actual = compute_sample_mean([&] {
    draw_transitions(prior, counts, global_weights, transitions, random);
    return Vector{{global_weights(0), transitions(1, 0)}};
  });
  EXPECT_LT(compute_max_abs(actual - expected / mass), 0.005);
}

}  // namespace
}  // namespace latdim::allocentric
