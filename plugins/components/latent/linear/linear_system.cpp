#include "components/latent/linear/linear_system.hpp"

#include <format>

namespace latdim::components {

LinearSystem LinearSystem::change_basis(const Matrix& to, const Matrix& from) const {
  Matrix weights(get_channel_count(), from.cols() + 1 + get_obs_input_count());
  weights.leftCols(from.cols()) = multiply_matrices(get_C(), from);
  weights.rightCols(1 + get_obs_input_count()) = get_offsets();
  return {dynamics.change_basis(to, from), {{weights, observation.noise}, observation.shape}};
}

void LinearSystem::shift_origin(const Vector& shift) {
  dynamics.shift_origin(shift);
  get_d() += multiply_matrices(get_C(), shift);
}

void LinearSystem::set_initial_state(InitialState kind, bool several_trials) {
  get_d() += multiply_matrices(get_C(), dynamics.set_initial_state(kind, several_trials));
}

Matrix make_regressor_scaling(Index dim, const Scaling& inputs) {
  Matrix map = make_identity(dim + 1 + inputs.size());
  map.diagonal().tail(inputs.size()) = inputs.scale.cwiseInverse();
  map.col(dim).tail(inputs.size()) = -inputs.centre.cwiseQuotient(inputs.scale);
  return map;
}

Matrix standardize_weights(Matrix weights, const Scaling& inputs, const Scaling* targets) {
  auto on_inputs = weights.rightCols(inputs.size());
  auto offset = weights.col(weights.cols() - inputs.size() - 1);
  offset += multiply_matrices(on_inputs, inputs.centre);
  on_inputs *= inputs.scale.asDiagonal();
  if (targets == nullptr) return weights;
  offset -= targets->centre;
  return targets->scale.cwiseInverse().asDiagonal() * weights;
}

Matrix unstandardize_weights(Matrix weights, const Scaling& inputs, const Scaling* targets) {
  auto on_inputs = weights.rightCols(inputs.size());
  auto offset = weights.col(weights.cols() - inputs.size() - 1);
  if (targets != nullptr) {
    weights.array().colwise() *= targets->scale.array();
    offset += targets->centre;
  }
  on_inputs *= inputs.scale.cwiseInverse().asDiagonal();
  offset -= multiply_matrices(on_inputs, inputs.centre);
  return weights;
}

LinearSystem standardize_system(LinearSystem system, const Units& units) {
  Matrix& transition = system.dynamics.transition.weights;
  Regression& observation = system.observation;
  transition = standardize_weights(transition, units.state_inputs, nullptr);
  observation = {standardize_weights(observation.weights, units.obs_inputs, &units.outputs),
                 observation.noise.scale_coordinates(units.outputs.scale.cwiseInverse())};
  return system;
}

LinearSystem unstandardize_system(LinearSystem system, const Units& units) {
  Matrix& transition = system.dynamics.transition.weights;
  Regression& observation = system.observation;
  transition = unstandardize_weights(transition, units.state_inputs, nullptr);
  observation = {unstandardize_weights(observation.weights, units.obs_inputs, &units.outputs),
                 observation.noise.scale_coordinates(units.outputs.scale)};
  return system;
}

void match_inputs(LinearSystem& system, Index state_inputs, Index obs_inputs) {
  const auto require_count = [](const char* name, const char* flag, Index expected, Index given) {
    if (expected == given) return;
    throw InvalidParameter(name, InvalidParameter::Cause::kShape,
                           std::format("parameter {} takes {} inputs, but {} were given ({})", name,
                                       expected, given, flag));
  };
  // A model without latents has no B, although it may have been fitted with state inputs.
  if (system.get_dim() == 0) system.dynamics.transition.weights.resize(0, 1 + state_inputs);
  require_count("B", "--state-inputs", system.dynamics.get_input_count(), state_inputs);
  require_count("D", "--obs-inputs", system.get_obs_input_count(), obs_inputs);
}

LinearSystem match_to_data(LinearSystem system, const Units& units) {
  if (system.get_channel_count() != units.outputs.size()) {
    throw InvalidParameter("C", InvalidParameter::Cause::kShape,
                           std::format("the model has {} channels, but the data has {}",
                                       system.get_channel_count(), units.outputs.size()));
  }
  match_inputs(system, units.state_inputs.size(), units.obs_inputs.size());
  // Isotropic noise becomes diagonal if the channels have different scales.
  if (!system.observation.noise.is_full())
    system.observation.noise.form = CovarianceForm::kDiagonal;
  return standardize_system(std::move(system), units);
}

}  // namespace latdim::components
