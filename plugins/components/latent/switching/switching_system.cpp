#include "components/latent/switching/switching_system.hpp"

#include <format>

#include "components/base/parameter_json.hpp"

namespace latdim::components {
namespace {

std::array<Index, 4> get_sizes(const LinearSystem& system) {
  return {system.get_dim(), system.get_channel_count(), system.dynamics.get_input_count(),
          system.get_obs_input_count()};
}

}  // namespace

void for_each_state_json(const Json& params, const std::function<bool(const Json&)>& read_state) {
  for (std::size_t k = 0; k < params["states"].size(); ++k) {
    const std::string name = std::format("states[{}]", k);
    try {
      if (read_state(params["states"][k])) continue;
    } catch (const InvalidParameter& error) {
      throw InvalidParameter(name + "." + error.parameter(), error.cause(),
                             std::format("in {}, {}", name, error.what()));
    }
    throw InvalidParameter(name, InvalidParameter::Cause::kShape,
                           name + " differs from states[0] in its dimension, channels or inputs");
  }
}

SwitchingSystem SwitchingSystem::from_linear(LinearSystem system) {
  system.dynamics = Dynamics::from_chain(system.dynamics.make_chain());
  return {{Vector::Ones(1), Matrix::Ones(1, 1)}, {std::move(system)}};
}

const ObservationFamily& SwitchingSystem::identify_family(const Json& params) {
  const Json& states = get_parameter(params, "states");
  if (!states.is_array() || states.empty() || std::ssize(states) > kMaxStates) {
    throw_parameter_error("states", InvalidParameter::Cause::kShape,
                          std::format("must be a list of 1 to {} states", kMaxStates));
  }
  const bool has_noise = std::any_of(states.begin(), states.end(),
                                     [](const Json& state) { return state.contains("R"); });
  return components::identify_family(params, has_noise ? "gaussian" : "poisson");
}

SwitchingSystem SwitchingSystem::read_json(const Json& params) {
  reject_unknown_parameters(params, {"observations", "initial_probs", "transition_matrix",
                                     "recurrent_weights", "recurrent_offsets", "states"});
  const ObservationFamily& family = identify_family(params);
  SwitchingSystem system;
  for_each_state_json(params, [&](const Json& state) {
    system.states.push_back(read_linear_system(state, family));
    return get_sizes(system.states.back()) == get_sizes(system.states.front());
  });
  system.chain = read_chain_json(params, system.get_state_count(), system.get_dim());
  return system;
}

bool SwitchingSystem::shares_emissions() const {
  const ObservationParameters& first = states.front().observation;
  return std::ranges::all_of(states, [&](const LinearSystem& state) {
    const ObservationParameters& other = state.observation;
    return other.weights == first.weights && other.noise.form == first.noise.form &&
           other.noise.values == first.noise.values && other.shape == first.shape;
  });
}

SwitchingSystem SwitchingSystem::select_states(const std::vector<Index>& indices) const {
  SwitchingSystem selected{select_chain_states(chain, indices), {}};
  for (const Index k : indices) selected.states.push_back(states[k]);
  return selected;
}

Json SwitchingSystem::write_json(const ObservationFamily& family, bool compact) const {
  Json params = write_chain_json(chain);
  for (const LinearSystem& state : states)
    params["states"].push_back(write_linear_system(state, family, compact));
  if (family.name != "gaussian" && family.name != "poisson") params["observations"] = family.name;
  return params;
}

}  // namespace latdim::components
