#include "components/composed/simulation.hpp"

#include <utility>

#include "components/base/parameter_json.hpp"

namespace latdim::components {
namespace {

/// [state; 1; one row of each of `inputs`].
Vector stack_regressors(const Vector& state, std::initializer_list<kit::Side> inputs,
                        std::size_t row) {
  std::vector<double> values(state.begin(), state.end());
  values.push_back(1);
  for (const kit::Side& side : inputs) {
    for (std::size_t k = 0; k < side.width; ++k) values.push_back(side(row, k));
  }
  return Eigen::Map<Vector>(values.data(), std::ssize(values));
}

}  // namespace

Answer simulate_systems(std::vector<LinearSystem> systems, const ObservationFamily& family,
                        const kit::View& view, std::uint64_t seed,
                        const SystemSampler& draw_system) {
  kit::Side u = view.side("state_inputs");
  kit::Side v = view.side("obs_inputs");
  const kit::Side conditions = view.side("condition_inputs");
  // The side array `inputs` goes to whichever of B and D has no inputs of its own.
  if (const kit::Side shared = view.side("inputs"); shared.width > 0) {
    if (u.width == 0 && systems.front().dynamics.get_input_count() > 0) u = shared;
    if (v.width == 0 && std::cmp_greater(systems.front().get_obs_input_count(), conditions.width))
      v = shared;
    if (u.width == 0 && v.width == 0) reject_inputs(view);
  }
  std::vector<FactoredCovariance> state_noises;
  ObservationModels observations;
  for (LinearSystem& system : systems) {
    match_inputs(system, static_cast<Index>(u.width),
                 static_cast<Index>(v.width + conditions.width));
    state_noises.emplace_back(system.dynamics.transition.noise);
    observations.push_back(family.create_model({&family, nullptr, system.observation, {}}));
  }
  const Index d = systems.front().get_dim();
  RowMatrix states(view.steps(), d);
  RowMatrix values(view.steps(), systems.front().get_channel_count());
  Index step = 0;
  for (std::size_t trial = 0; trial < view.trials().size(); ++trial) {
    RandomStream random(seed, trial);
    const auto [first_row, length] = view.trials()[trial];
    Vector state;
    for (std::size_t row = first_row; row < first_row + length; ++row, ++step) {
      const Index k = draw_system ? draw_system(step, row == first_row ? nullptr : &state) : 0;
      const LinearSystem& system = systems[k];
      if (row == first_row) {
        const GaussianChain chain = system.dynamics.make_chain();
        state = chain.x0 + FactoredCovariance({CovarianceForm::kFull, chain.P0})
                               .apply_root(random.draw_normal(d, 1));
      } else {
        state = multiply_matrices(system.dynamics.transition.weights,
                                  stack_regressors(state, {u}, row - 1)) +
                state_noises[k].apply_root(random.draw_normal(d, 1));
      }
      states.row(step) = state;
      values.row(step) = observations[k]->sample_observations(
          multiply_matrices(system.observation.weights,
                            stack_regressors(state, {v, conditions}, row)),
          row == first_row, random);
    }
  }
  if (!values.allFinite())
    throw Error("the simulation overflows: the dynamics are unstable, so ask for fewer steps");
  Answer answer{Json::object(),
                {make_step_array("observations", "channel", values),
                 make_step_array("states", "dim", states)}};
  if (family.is_discrete()) answer.facts["kind"] = "counts";
  return answer;
}

}  // namespace latdim::components
