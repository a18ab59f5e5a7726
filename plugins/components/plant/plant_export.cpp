#include "components/plant/plant_export.hpp"

#include <algorithm>

#include "components/base/parameter_json.hpp"
#include "components/latent/linear/front_end.hpp"
#include "components/latent/linear/system_json.hpp"
#include "components/plant/least_squares.hpp"
#include "components/plant/output_error.hpp"

namespace latdim::components {
namespace {

// In standard deviations of the outputs.
constexpr double kMaxEquilibriumOffset = 30;
constexpr double kRelativeStateNoise = 1e-9;

/// Returns a state and an input at which the plant rests. The input is the mean input, unless the
/// plant integrates, and so rests only at another.
std::pair<Vector, Vector> find_equilibrium(const Realization& plant, const Vector& mean_drive) {
  const Index n = plant.A.rows();
  const Index m = mean_drive.size() - 1;
  if (n == 0) return {Vector(), mean_drive.tail(m)};
  const Vector forcing = multiply_matrices(plant.B, mean_drive);
  const Vector state = solve_lu(make_identity(n) - plant.A, forcing).solution;
  if (compute_max_abs(multiply_matrices(plant.C, state)) < kMaxEquilibriumOffset)
    return {state, mean_drive.tail(m)};
  Matrix weights(n, n + m);
  weights << make_identity(n) - plant.A, -plant.B.rightCols(m);
  const Matrix gram = compute_gram_matrix(weights);
  const Vector least_norm =
      multiply_transposed_left(weights, solve_normal_equations(gram, forcing, gram.diagonal()));
  return {least_norm.head(n), mean_drive.tail(m) + least_norm.tail(m)};
}

}  // namespace

PlantSignals::PlantSignals(const kit::View& view, std::vector<Index> state_delays,
                           std::vector<Index> obs_delays)
    : input_delays(std::move(state_delays)), time_step(get_time_step(view)) {
  const Json about = Json::parse(view.about());
  about.at("channel_names").get_to(output_names);
  const auto get_names = [&](const char* side) {
    return about.at("side_names").value(side, std::vector<std::string>());
  };
  input_names = get_names("state_inputs");
  input_delays.resize(input_names.size());
  const std::vector<std::string> obs_names = get_names("obs_inputs");
  obs_delays.resize(obs_names.size());
  const auto is_same_input = [&](std::size_t obs_index, std::size_t index) {
    if (index >= view.side("state_inputs").width || obs_names[obs_index] != input_names[index] ||
        std::ranges::contains(obs_input_indices, static_cast<Index>(index))) {
      return false;
    }
    return obs_delays[obs_index] == input_delays[index];
  };
  obs_input_indices.reserve(obs_names.size());
  for (std::size_t j = 0; j < obs_names.size(); ++j) {
    std::size_t index = 0;
    while (index < input_names.size() && !is_same_input(j, index)) ++index;
    obs_input_indices.push_back(static_cast<Index>(index));
    if (index < input_names.size()) continue;
    input_names.push_back(obs_names[j]);
    input_delays.push_back(obs_delays[j]);
  }
}

Json PhysicalPlant::to_json(const PlantSignals& signals) const {
  return {{"order", A.rows()},
          {"A", write_matrix(A)},
          {"B", write_matrix(B)},
          {"C", write_matrix(C)},
          {"D", write_matrix(D)},
          {"time_step", signals.time_step ? Json(*signals.time_step) : Json()},
          {"input_names", signals.input_names},
          {"output_names", signals.output_names},
          {"input_delay", signals.input_delays},
          {"input_offset", write_vector(input_offset)},
          {"output_offset", write_vector(output_offset)},
          {"initial_state", write_vector(initial_state)},
          {"params", params}};
}

PhysicalPlant export_plant(const ModalPlant& plant, const PlantData& data, const Units& units,
                           const PlantSignals& signals) {
  const Index n = plant.get_order();
  const Index p = plant.C.rows();
  const Index state_input_count = units.state_inputs.size();
  const Realization realization = plant.to_realization();
  const auto [rest_state, rest_input] =
      find_equilibrium(realization, compute_column_means(data, &PlantTrial::drive));

  // The simulation's basis differs from the realization's only in the scale of each state.
  Matrix states =
      simulate_plant(ModalPlant::from_realization(realization, plant.D), data.front()).states;
  for (Index i = 1; i < n; ++i) {
    if (realization.A(i, i - 1) != 0) states.col(i) *= realization.A(i, i - 1);
  }
  states.rowwise() -= rest_state.transpose();
  const Matrix spread = (states.cwiseAbs2().colwise().mean().array() + 1e-3).matrix().asDiagonal();
  const SimulatedTrials simulated = simulate_trials(plant, data);
  Vector variances = Vector::Constant(p, 1e-10);
  for (std::size_t i = 0; i < data.size(); ++i) {
    const Matrix errors = fill_missing(data[i].outputs - simulated.predictions[i]);
    variances +=
        errors.cwiseAbs2().colwise().sum().transpose().cwiseQuotient(units.observed.cwiseMax(1));
  }

  LinearSystem system;
  system.dynamics.transition = {Matrix(n, n + realization.B.cols()),
                                {CovarianceForm::kFull, kRelativeStateNoise * spread}};
  system.dynamics.get_A() = realization.A;
  system.dynamics.transition.weights.rightCols(realization.B.cols()) = realization.B;
  system.dynamics.first = {states.row(0).transpose() + rest_state, {CovarianceForm::kFull, spread}};
  system.observation.weights.resize(p, n + plant.D.cols());
  system.get_C() = realization.C;
  system.observation.weights.rightCols(plant.D.cols()) = plant.D;
  system.observation.noise = {CovarianceForm::kDiagonal, variances};
  system.shift_origin(rest_state);
  system = unstandardize_system(std::move(system), units);

  const Index m = std::ssize(signals.input_names);
  PhysicalPlant result{{realization.A, Matrix::Zero(n, m), system.get_C()},
                       Matrix::Zero(p, m),
                       Vector(m),
                       {},
                       system.dynamics.first.weights,
                       write_linear_system(system, find_observation_family("gaussian"), false)};
  result.B.leftCols(state_input_count) = system.dynamics.get_B();
  for (Index j = 0; j < units.obs_inputs.size(); ++j) {
    result.D.col(signals.obs_input_indices[j]) = system.get_offsets().col(1 + j);
    result.input_offset(signals.obs_input_indices[j]) = units.obs_inputs.centre(j);
  }
  result.input_offset.head(state_input_count) =
      units.state_inputs.centre + units.state_inputs.scale.cwiseProduct(rest_input);
  result.output_offset = system.get_d() + multiply_matrices(result.D, result.input_offset);
  return result;
}

ModalPlant import_plant(Json params, const Units& units) {
  FrontEnd::extract_from(params);
  const LinearSystem system =
      match_to_data(read_linear_system(params, find_observation_family("gaussian")), units);
  return ModalPlant::from_realization(
      {system.dynamics.get_A(),
       system.dynamics.transition.weights.rightCols(1 + units.state_inputs.size()), system.get_C()},
      system.get_offsets());
}

}  // namespace latdim::components
