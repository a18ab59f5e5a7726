#include "components/latent/hmm/hmm_system.hpp"

#include <cmath>
#include <format>

#include "components/base/parameter_json.hpp"
#include "components/latent/linear/system_json.hpp"
#include "components/latent/switching/switching_system.hpp"

namespace latdim::components {
namespace {

/// Reads one state, and sets `lag_count` to the number of its lags. Apart from A and the R of a
/// multivariate t, its parameters are those of a linear system of dimension 0.
ObservationParameters read_hmm_state(const Json& state, const ObservationFamily& family,
                                     Index& lag_count) {
  reject_unknown_parameters(state, {"d", "D", "A", "R", "dof", "dispersion"});
  const Index p = read_vector(get_parameter(state, "d"), "d", kAnySize).size();
  const bool is_multivariate =
      !family.is_discrete() && family.shape && get_parameter(state, family.shape->name).is_number();
  Json linear = state;
  for (const char* name : {"A", "Q", "x0", "P0"}) linear[name] = Json::array();
  linear["C"] = write_matrix(Matrix(p, 0));
  if (is_multivariate) linear["R"] = write_vector(Vector::Ones(p));
  ObservationParameters parameters = read_linear_system(linear, family).observation;
  if (is_multivariate) {
    parameters.noise =
        read_covariance(get_parameter(state, "R"), "R", p).convert_to(CovarianceForm::kFull);
  }
  const Matrix on_lags =
      state.contains("A") ? read_matrix(state["A"], "A", p, kAnySize) : Matrix(p, 0);
  lag_count = on_lags.cols() / p;
  if (on_lags.cols() % p != 0 || lag_count > kMaxHmmLags) {
    throw_parameter_error("A", InvalidParameter::Cause::kShape,
                          std::format("has {} columns; expected {} for each of at most {} lags",
                                      on_lags.cols(), p, kMaxHmmLags));
  }
  parameters.weights.conservativeResize(p, parameters.weights.cols() + on_lags.cols());
  parameters.weights.rightCols(on_lags.cols()) = on_lags;
  return parameters;
}

}  // namespace

HmmSystem HmmSystem::read_json(const Json& params) {
  reject_unknown_parameters(params, {"observations", "initial_probs", "transition_matrix",
                                     "recurrent_weights", "recurrent_offsets", "states"});
  HmmSystem system{&SwitchingSystem::identify_family(params), 0, {}, {}};
  for_each_state_json(params, [&](const Json& state) {
    Index lag_count = 0;
    system.states.push_back(read_hmm_state(state, *system.family, lag_count));
    if (system.states.size() == 1) system.lag_count = lag_count;
    const ObservationParameters& last = system.states.back();
    return lag_count == system.lag_count && last.weights.rows() == system.get_channel_count() &&
           last.weights.cols() == system.states.front().weights.cols() &&
           (!system.family->shape || last.noise.form == system.states.front().noise.form);
  });
  if (std::ranges::any_of(system.states, [](const auto& state) { return state.noise.is_full(); })) {
    for (ObservationParameters& state : system.states)
      state.noise = state.noise.convert_to(CovarianceForm::kFull);
  }
  system.chain = read_chain_json(params, system.get_state_count(), system.get_channel_count());
  return system;
}

Json HmmSystem::write_json() const {
  Json params{{"observations", family->name}};
  params.update(write_chain_json(chain));
  for (const ObservationParameters& state : states) {
    Json entry{{"d", write_vector(state.weights.col(0))}};
    if (get_input_count() > 0)
      entry["D"] = write_matrix(state.weights.middleCols(1, get_input_count()));
    if (lag_count > 0)
      entry["A"] = write_matrix(state.weights.rightCols(lag_count * get_channel_count()));
    if (!family->is_discrete())
      entry["R"] =
          has_full_noise() ? write_matrix(state.noise.values) : write_vector(state.noise.values);
    if (family->shape) {
      const Json values = write_vector(
          family->shape->is_reciprocal ? Vector(state.shape.cwiseInverse()) : state.shape);
      entry[std::string(family->shape->name)] = has_full_noise() ? values.front() : values;
    }
    params["states"].push_back(std::move(entry));
  }
  return params;
}

void HmmSystem::require_input_count(Index input_count) const {
  if (input_count == get_input_count()) return;
  throw_parameter_error("D", InvalidParameter::Cause::kShape,
                        std::format("takes {} inputs, but {} were given (--obs-inputs)",
                                    get_input_count(), input_count));
}

HmmSystem HmmSystem::select_states(const std::vector<Index>& indices) const {
  HmmSystem selected{family, lag_count, select_chain_states(chain, indices), {}};
  selected.states.reserve(indices.size());
  for (const Index k : indices) selected.states.push_back(states[k]);
  return selected;
}

double apply_inverse_link(const ObservationFamily& family, double predictor) {
  if (!family.is_discrete()) return predictor;
  return family.max_count == 1 ? 1 / (1 + std::exp(-predictor)) : std::exp(predictor);
}

}  // namespace latdim::components
