#include "components/composed/composed_em.hpp"

#include <gtest/gtest.h>

#include "components/base/parameter_json.hpp"
#include "components/composed/linear_model.hpp"
#include "plugins/random_case.hpp"

namespace latdim::testing {
namespace {

ComposedEm create_em(const RandomCase& data, LinearSystem system, InitialState initial,
                     const Json& options) {
  const ConstraintOptions parsed(options);
  const bool has_several_trials = data.trials.size() > 1;
  system = parsed.apply_fixed_values(system);
  system.dynamics.diffuse = {40, 3};
  system.set_initial_state(initial, has_several_trials || parsed.is_fixed("x0"));
  SystemConstraints constraints =
      parsed.create_constraints(system, *data.units, has_several_trials);
  constraints.dynamics.transition.floor = 1e-10 * make_identity(system.get_dim());
  if (initial == InitialState::kFree)
    constraints.dynamics.first.floor = constraints.dynamics.transition.floor;
  constraints.observation.floor =
      Covariance{CovarianceForm::kDiagonal, Vector::Constant(system.get_channel_count(), 1e-8)}
          .convert_to(data.shape.noise)
          .values;
  const ObservationFamily& family = find_observation_family("gaussian");
  const auto observation =
      family.create_model({&family, nullptr, system.observation, constraints.observation});
  return {std::make_unique<LinearProcess>(*data.recording, system.dynamics, constraints.dynamics,
                                          observation),
          data.get_view(), *data.units};
}

/// Calls `check` for every combination of inputs, gaps, priors and fixed groups, from a start that
/// did not generate the data.
void for_each_combination(void (*check)(ComposedEm&)) {
  const std::vector<Json> fixed{Json::object(),
                                {{"fixed.A", 0.5}},
                                {{"fixed.C", 1}, {"fixed.R", 0.7}},
                                {{"fixed.Q", 0.4}, {"fixed.d", 0}, {"fixed.D", 0.1}},
                                {{"fixed.x0", 1}, {"fixed.b", 0}, {"fixed.B", 0.2}},
                                {{"stable", true}}};
  const Json wishart{{"scale", 0.5}, {"dof", 6}};
  const Json ridge{{"mean", 0.3}, {"precision", 2}};
  std::uint64_t seed = 0;
  for (const InitialState initial : {InitialState::kStationary, InitialState::kEstimated,
                                     InitialState::kFree, InitialState::kDiffuse}) {
    for (const Json& fixed_groups : fixed) {
      for (unsigned bits = 0; bits < 16; ++bits, ++seed) {
        const bool stationary = initial == InitialState::kStationary;
        if (stationary && ((bits & 1U) != 0 || fixed_groups.contains("fixed.b"))) continue;
        Json options = fixed_groups;
        if ((bits & 8U) != 0) {
          options.update(
              {{"prior.Q", wishart}, {"prior.R", wishart}, {"prior.observation", ridge}});
          if (!stationary) options["prior.dynamics"] = ridge;
          if (initial == InitialState::kFree) options["prior.P0"] = wishart;
        }
        CaseShape shape{2,         3,         {40, 9, 1, 25, 14},
                        bits & 1U, bits & 2U, static_cast<CovarianceForm>(seed % 3)};
        shape.missing = (bits & 4U) != 0 ? 0.2 : 0;
        if (seed % 5 == 0) shape.lengths = {70};
        if (fixed_groups.contains("stable")) shape.radius = 1.02;
        const RandomCase data(shape, seed);
        shape.radius = 0.7;
        SCOPED_TRACE(::testing::Message()
                     << get_name(initial) << ", bits " << bits << ", " << options);
        ComposedEm em = create_em(data, RandomCase(shape, seed + 1000).system, initial, options);
        check(em);
      }
    }
  }
}

TEST(ComposedEm, IsMonotone) {
  for_each_combination([](ComposedEm& em) {
    const double first = em.step();
    double last = first;
    for (int iteration = 0; iteration < 25; ++iteration) {
      const double objective = em.step();
      ASSERT_GE(objective, last - 1e-9 * std::abs(last));
      last = objective;
    }
    EXPECT_GT(last, first + 1);
  });
}

TEST(ComposedEm, GradientMatchesFiniteDifferences) {
  for_each_combination([](ComposedEm& em) {
    em.step();
    std::vector<double> start = em.vector();
    const auto size = std::ssize(start);
    const Vector direction = RandomStream(size).draw_normal(size, 1);
    Vector gradient(size);
    const auto objective = [&](double distance) {
      const Vector point = Eigen::Map<Vector>(start.data(), size) + distance * direction;
      em.set_vector({point.data(), start.size()});
      return em.evaluate({gradient.data(), start.size()});
    };
    const double slope = (objective(2e-7) - objective(-2e-7)) / 4e-7;
    objective(0);
    EXPECT_NEAR(gradient.dot(direction), slope, 1e-4 * (1 + gradient.norm()));
    Vector preconditioned = direction;
    em.precondition({preconditioned.data(), start.size()});
    EXPECT_GT(preconditioned.dot(direction), 0);
  });
}

/// Calls `check` with a fit for each family that needs the Newton smoother.
void for_each_family(void (*check)(ComposedEm&)) {
  std::uint64_t seed = 0;
  for (const ObservationFamily* family : get_observation_families()) {
    for (unsigned bits = 0; bits < 4 && !family->is_time_invariant; ++bits, ++seed) {
      SCOPED_TRACE(::testing::Message() << family->name << family->noise << ", bits " << bits);
      CaseShape shape{2, 5, {140, 9, 1, 25}, bits & 1U, bits & 1U};
      shape.missing = (bits & 2U) != 0 ? 0.3 : 0;
      shape.max_count = std::min(family->max_count, 100.0);
      const RandomCase data(shape, seed);
      const LinearModel model({}, data.get_view(), Json::object(), *family);
      ComposedEm em = model.start({2}, 0, 0);
      check(em);
    }
  }
}

TEST(ComposedEm, IsMonotoneForEveryFamily) {
  for_each_family([](ComposedEm& em) {
    const double first = em.step();
    double last = first;
    for (int iteration = 0; iteration < 25; ++iteration) {
      const double objective = em.step();
      ASSERT_GE(objective, last - 1e-8 * std::abs(last));
      last = objective;
    }
    EXPECT_GT(last, first + 1);
  });
}

TEST(ComposedEm, GradientMatchesFiniteDifferencesForEveryFamily) {
  for_each_family([](ComposedEm& em) {
    em.step();
    const std::vector<double> start = em.vector();
    const auto compute_objective = [&](std::size_t coordinate, double distance) {
      std::vector<double> point = start;
      point[coordinate] += distance;
      em.set_vector(point);
      return em.get_process().compute_posterior(PosteriorUse::kFinal) +
             em.get_process().compute_total_log_prior();
    };
    compute_objective(0, 0);
    std::vector<double> gradient(start.size());
    em.evaluate(gradient);
    // The last coordinates are the dispersions.
    for (std::size_t k = 0; k < start.size(); k += k + 10 < start.size() ? 3 : 1) {
      const double expected = (compute_objective(k, 1e-4) - compute_objective(k, -1e-4)) / 2e-4;
      EXPECT_NEAR(gradient[k], expected, 2e-3 * (1 + std::abs(expected))) << "coordinate " << k;
    }
  });
}

/// The rank of the map from free parameters to the observations' mean and covariance.
Index compute_numerical_rank(const RandomCase& data, ComposedEm& em) {
  const std::vector<double> start = em.vector();
  const auto compute_distribution = [&](std::size_t coordinate, double distance) {
    std::vector<double> point = start;
    point[coordinate] += distance;
    em.set_vector(point);
    const DenseJointGaussian joint(data, em.get_linear_process().get_system(), data.trials.front());
    const Index size = joint.mean.rows() - joint.states;
    Matrix all(size, size + 1);
    all.leftCols(size) = joint.covariance.bottomRightCorner(size, size).cast<double>();
    all.col(size) = joint.mean.bottomRows(size).cast<double>();
    return all;
  };
  Matrix jacobian(compute_distribution(0, 0).size(), start.size());
  for (std::size_t j = 0; j < start.size(); ++j) {
    jacobian.col(static_cast<Index>(j)) =
        (compute_distribution(j, 1e-5) - compute_distribution(j, -1e-5)).reshaped();
  }
  const Vector squares = decompose_column_gram(1e10 * jacobian / compute_max_abs(jacobian)).values;
  return (squares.array() > 1e-15 * squares(0)).count();
}

void expect_count(Index dim, Index channels, Index inputs, CovarianceForm noise,
                  InitialState initial, Index trials, const Json& options) {
  const RandomCase data({dim, channels, std::vector<Index>(trials, 14), inputs, inputs, noise, 0.8},
                        3);
  ComposedEm em = create_em(data, data.system, initial, options);
  EXPECT_EQ(
      count_identifiable_parameters({dim, channels, inputs, inputs, trials, true, initial, noise},
                                    ConstraintOptions(options)),
      compute_numerical_rank(data, em))
      << "dim " << dim << ", channels " << channels << ", " << get_name(noise) << ", "
      << get_name(initial) << ", " << options;
}

TEST(ParameterCount, IsTheRankForStationaryModels) {
  for (const CovarianceForm noise :
       {CovarianceForm::kIsotropic, CovarianceForm::kDiagonal, CovarianceForm::kFull}) {
    for (Index dim = 0; dim <= 3; ++dim) {
      for (Index channels = 1; channels <= 4; ++channels) {
        expect_count(dim, channels, 0, noise, InitialState::kStationary, 1, Json::object());
      }
    }
  }
}

TEST(ParameterCount, FollowsInputsAndTheFirstState) {
  expect_count(2, 3, 2, CovarianceForm::kFull, InitialState::kEstimated, 1, Json::object());
  expect_count(2, 3, 1, CovarianceForm::kDiagonal, InitialState::kFree, 5, Json::object());
  expect_count(3, 2, 1, CovarianceForm::kDiagonal, InitialState::kFree, 5, Json::object());
}

TEST(ParameterCount, FollowsFixedGroups) {
  const std::vector<Json> cases{{{"fixed.C", 1}},
                                {{"fixed.Q", 1}},
                                {{"fixed.b", 0}},
                                {{"fixed.R", 1}},
                                {{"fixed.P0", 1}},
                                {{"fixed.B", 1}},
                                {{"fixed.x0", 0}},
                                {{"fixed.A", {0.9, 0.4}}},
                                {{"fixed.b", 0}, {"fixed.d", 0}, {"fixed.D", 0}}};
  for (const Json& options : cases) {
    for (const Index channels : {1, 3})
      expect_count(2, channels, 1, CovarianceForm::kDiagonal, InitialState::kFree, 5, options);
  }
}

TEST(ParameterJson, RejectsInvalidProbabilityVectors) {
  EXPECT_DOUBLE_EQ(read_probabilities({0.25, 0.75}, "pi", 2)(1), 0.75);
  for (const Json& invalid : {Json{0.3, 0.5, 0.3}, Json{-0.1, 0.6, 0.5}}) {
    try {
      read_probabilities(invalid, "pi", 3);
      ADD_FAILURE() << invalid << " was accepted";
    } catch (const InvalidParameter& error) {
      EXPECT_EQ(error.cause(), InvalidParameter::Cause::kNotProbabilities);
      EXPECT_EQ(error.parameter(), "pi");
    }
  }
}

}  // namespace
}  // namespace latdim::testing
