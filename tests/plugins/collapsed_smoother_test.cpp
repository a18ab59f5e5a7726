#include "components/latent/linear/collapsed_smoother.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "plugins/random_case.hpp"

namespace latdim::testing {
namespace {

/// The result of an E-step, computed from the dense joint Gaussian.
struct ExpectedPosterior {
  explicit ExpectedPosterior(const RandomCase& data) {
    const LinearSystem& system = data.system;
    const Index d = system.get_dim();
    const Index p = system.get_channel_count();
    means.resize(data.y.rows(), d);
    covariances.resize(data.y.rows(), d * d);
    imputed.resize(data.y.rows(), p);
    observation = compute_prior_moments(
        {system.observation.weights, system.observation.noise.convert_to(CovarianceForm::kFull)},
        {});
    transition = compute_prior_moments(system.dynamics.transition, {});
    for (const latdim_segment& trial : data.trials) {
      DenseJointGaussian joint(data, system, trial);
      log_likelihood += joint.condition_on_data(data, trial);
      for (Index t = 0; t < static_cast<Index>(trial.length); ++t) {
        const Index row = static_cast<Index>(trial.first_row) + t;
        means.row(row) = joint.mean.middleRows(t * d, d).cast<double>().transpose();
        imputed.row(row) =
            joint.mean.middleRows(joint.states + t * p, p).cast<double>().transpose();
        covariances.row(row) = joint.covariance.block(t * d, t * d, d, d).cast<double>().reshaped();
        add_moments(joint, t * d, joint.states + t * p, system.observation.weights, data.v.row(row),
                    observation);
        if (t + 1 == static_cast<Index>(trial.length)) continue;
        add_moments(joint, t * d, (t + 1) * d, system.dynamics.transition.weights, data.u.row(row),
                    transition);
      }
    }
  }

  static void add_moments(const DenseJointGaussian& joint, Index state, Index target,
                          const Matrix& weights, const Matrix& inputs, Moments& moments) {
    const Index rows = weights.rows();
    const Index columns = weights.cols();
    const Index d = columns - 1 - inputs.size();
    std::vector<Index> source(d + rows);
    std::vector<Index> positions(d + rows);
    for (Index i = 0; i < d + rows; ++i) {
      source[i] = i < d ? state + i : target + i - d;
      positions[i] = i < d ? i : columns + i - d;
    }
    WideMatrix mean = WideMatrix::Ones(columns + rows, 1);
    mean(positions, 0) = joint.mean(source, 0);
    mean.middleRows(d + 1, inputs.size()) = inputs.transpose().cast<long double>();
    WideMatrix second = mean.lazyProduct(mean.transpose());
    second(positions, positions) += joint.covariance(source, source);
    WideMatrix to_residual(rows, columns + rows);
    to_residual.leftCols(columns) = -weights.cast<long double>();
    to_residual.rightCols(rows).setIdentity();
    const WideMatrix cross = to_residual.lazyProduct(second);
    moments += {1, second.topLeftCorner(columns, columns).cast<double>(),
                cross.leftCols(columns).cast<double>(),
                cross.lazyProduct(to_residual.transpose()).cast<double>()};
  }

  double log_likelihood = 0;
  RowMatrix means;
  RowMatrix covariances;
  RowMatrix imputed;
  Moments observation;
  Moments transition;
};

void expect_close(const Matrix& actual, const Matrix& expected, const char* name) {
  EXPECT_LE(compute_max_abs(actual - expected), 1e-8 * (1 + compute_max_abs(expected))) << name;
}

void expect_matches(const RandomCase& data, const CollapsedPosterior& posterior,
                    const ExpectedPosterior& expected) {
  EXPECT_NEAR(posterior.log_likelihood, expected.log_likelihood,
              1e-8 * (1 + std::abs(expected.log_likelihood)));
  const Moments transition =
      convert_to_moments(posterior.dynamics.transition, data.system.dynamics.transition.noise,
                         posterior.dynamics.regressors, posterior.dynamics.transitions);
  expect_close(transition.xx, expected.transition.xx, "transition xx");
  expect_close(transition.ex, expected.transition.ex, "transition ex");
  expect_close(transition.ee, expected.transition.ee, "transition ee");
  expect_close(posterior.observation.xx, expected.observation.xx, "observation xx");
  expect_close(posterior.observation.ex, expected.observation.ex, "observation ex");
  const bool full = data.shape.noise == CovarianceForm::kFull;
  expect_close(posterior.observation.ee,
               full ? expected.observation.ee : Matrix(expected.observation.ee.diagonal()),
               "observation ee");
}

/// Checks the default path, and then the step-by-step one that a trace asks for.
void check_case(const CaseShape& shape, std::uint64_t seed) {
  SCOPED_TRACE(::testing::Message()
               << "seed " << seed << ", dim " << shape.dim << ", channels " << shape.channels);
  const RandomCase data(shape, seed);
  const ExpectedPosterior expected(data);
  expect_matches(data, run_collapsed_smoother(*data.recording, data.system), expected);
  StepTrace trace;
  trace.smoothed_means = expected.means * 0;
  trace.smoothed_covariances = expected.covariances * 0;
  trace.imputed_means = expected.imputed * 0;
  expect_matches(data, run_collapsed_smoother(*data.recording, data.system, &trace), expected);
  expect_close(trace.smoothed_means, expected.means, "means");
  expect_close(trace.smoothed_covariances, expected.covariances, "covariances");
  expect_close(trace.imputed_means, expected.imputed, "imputed");
}

CaseShape make_varied_shape(std::uint64_t seed) {
  const std::vector<std::vector<Index>> lengths{
      {9}, {1, 1, 2}, {7, 1, 12, 3, 12, 5}, {40}, {3, 35}};
  const auto choose_value = [seed](std::uint64_t every, std::uint64_t count) {
    return static_cast<Index>(seed / every % count);
  };
  return {choose_value(1, 6),
          1 + choose_value(3, 4),
          lengths[choose_value(2, 5)],
          choose_value(5, 3),
          choose_value(7, 2),
          choose_value(1, 7) < 4 ? CovarianceForm::kFull : CovarianceForm::kDiagonal};
}

void check_varied_shapes(void (*adjust)(CaseShape&)) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CaseShape shape = make_varied_shape(seed);
    adjust(shape);
    check_case(shape, seed);
  }
}

TEST(CollapsedPosterior, MatchesDenseJoint) {
  check_varied_shapes([](CaseShape&) {});
}

TEST(CollapsedPosterior, MatchesDenseJointWithGaps) {
  check_varied_shapes([](CaseShape& shape) { shape.missing = 0.35; });
}

TEST(CollapsedPosterior, MatchesDenseJointNearUnitRoots) {
  check_varied_shapes([](CaseShape& shape) { shape.radius = 1 - 1e-7; });
}

TEST(CollapsedPosterior, MatchesDenseJointWhenUnstable) {
  check_varied_shapes([](CaseShape& shape) { shape.radius = 1.1; });
}

TEST(CollapsedPosterior, MatchesDenseJointWithTinyObservationNoise) {
  check_varied_shapes([](CaseShape& shape) { shape.observation_noise = 1e-9; });
}

TEST(CollapsedPosterior, MatchesDenseJointWithTinyStateNoise) {
  check_varied_shapes([](CaseShape& shape) {
    shape.state_noise = 1e-6;
    shape.radius = 0.999;
  });
}

// The moments lose a digit for each further factor of ten between P0 and Q. The likelihood does
// not.
TEST(CollapsedPosterior, LikelihoodHoldsWithAlmostNoStateNoise) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CaseShape shape = make_varied_shape(seed);
    shape.state_noise = 1e-8;
    shape.radius = 0.999;
    const RandomCase data(shape, seed);
    const double expected = ExpectedPosterior(data).log_likelihood;
    EXPECT_NEAR(run_collapsed_smoother(*data.recording, data.system).log_likelihood, expected,
                1e-8 * std::abs(expected));
  }
}

// The filter converges within a chunk in the first case, and does not in the second.
TEST(CollapsedPosterior, JoinsTheChunksOfALongTrial) {
  for (const double missing : {0.0, 0.1}) {
    check_case({1, 1, {300}, 1, 0, CovarianceForm::kDiagonal, 0.5, 1, 0.1, missing}, 1);
    check_case({2, 1, {150}, 0, 0, CovarianceForm::kDiagonal, 0.999, 1e-3, 1, missing}, 2);
  }
}

// A line search allows enough rounding error for the sums to come from lagged moments.
TEST(CollapsedPosterior, LaggedMomentsMatchTheStepByStepSmoother) {
  const std::vector<std::vector<Index>> lengths{{5000}, {2100, 4097, 2049}};
  int shortcut_count = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    CaseShape shape = make_varied_shape(seed);
    shape.lengths = lengths[seed / 4 % 2];
    shape.observation_noise = seed % 5 == 0 ? 1e-4 : 1;
    const RandomCase data(shape, seed);
    StepTrace trace;
    const CollapsedPosterior expected =
        run_collapsed_smoother(*data.recording, data.system, &trace);
    const CollapsedPosterior direct = run_collapsed_smoother(*data.recording, data.system);
    const CollapsedPosterior actual =
        run_collapsed_smoother(*data.recording, data.system, nullptr, 1e-3);
    shortcut_count += actual.dynamics.regressors != direct.dynamics.regressors ? 1 : 0;
    EXPECT_NEAR(actual.log_likelihood, expected.log_likelihood, 1e-5);
    expect_close(actual.dynamics.regressors, expected.dynamics.regressors, "regressors");
    expect_close(actual.dynamics.transition.weights, expected.dynamics.transition.weights, "A");
    expect_close(actual.dynamics.transition.noise, expected.dynamics.transition.noise, "Q");
    expect_close(actual.dynamics.first.weights, expected.dynamics.first.weights, "x0");
    expect_close(actual.observation.xx, expected.observation.xx, "observation xx");
    expect_close(actual.observation.ex, expected.observation.ex, "observation ex");
    expect_close(actual.observation.ee, expected.observation.ee, "observation ee");
  }
  EXPECT_GE(shortcut_count, 25);
}

TEST(CollapsedPosterior, MatchesDenseJointBeyondTheFixedSizes) {
  for (const Index dim : {7, 10, 11, 14})
    check_case({dim, 5, {6, 11}, 0, 0, CovarianceForm::kFull, 0.9, 1, 1, 0.2}, dim);
}

}  // namespace
}  // namespace latdim::testing
