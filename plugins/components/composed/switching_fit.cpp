// What a finished switching fit writes, reports and infers.

#include <cmath>

#include "components/base/parameter_json.hpp"
#include "components/composed/canonical_basis.hpp"
#include "components/composed/co_smoothing.hpp"
#include "components/composed/inference.hpp"
#include "components/composed/modes.hpp"
#include "components/composed/summaries.hpp"
#include "components/composed/switching_plugin.hpp"
#include "numerics/fisher_volume.hpp"

namespace latdim::components {
namespace {

// The number of drawn state sequences is chosen so that they have about kDrawnStepCount steps.
constexpr std::size_t kDrawnStepCount = 500'000;
constexpr std::size_t kMinDrawCount = 16;
constexpr std::size_t kMaxDrawCount = 2000;

/// The Fisher log-volume that each further state adds.
double compute_state_log_volume(const SystemShape& shape, bool shares_emissions) {
  const double dynamics = compute_dynamics_log_volume(static_cast<int>(shape.dim), 1,
                                                      static_cast<int>(1 + shape.state_inputs));
  if (shares_emissions) return dynamics;
  const Index p = shape.channels;
  return dynamics + compute_noise_log_volume(
                        static_cast<double>(p * (shape.dim + 1 + shape.obs_inputs)),
                        static_cast<double>(std::min(count_noise_parameters(shape.noise, p), p)),
                        shape.noise == CovarianceForm::kFull ? static_cast<int>(p) : 0);
}

/// The logits of a recurrence are a predictor of the latents, like that of the observations. As the
/// observations of an extra system they follow every change of basis.
LinearSystems append_recurrence(const SwitchingSystem& system) {
  LinearSystems systems = system.states;
  if (!system.chain.is_recurrent()) return systems;
  const Index state_count = system.get_state_count();
  ObservationParameters& logits = systems.emplace_back(system.states.front()).observation;
  logits = {{system.chain.recurrence, {CovarianceForm::kDiagonal, Vector::Ones(state_count)}}};
  return systems;
}

/// The inverse of append_recurrence.
SwitchingSystem extract_recurrence(MarkovChain chain, LinearSystems systems) {
  if (chain.is_recurrent()) {
    chain.recurrence = systems.back().observation.weights;
    systems.pop_back();
  }
  return {std::move(chain), std::move(systems)};
}

}  // namespace

SwitchingSystem SwitchingPlugin::Fit::get_system() const {
  const auto* process = dynamic_cast<const SwitchingProcess*>(&get_process());
  return process != nullptr ? process->get_system()
                            : SwitchingSystem::from_linear(get_linear_process().get_system());
}

SwitchingProcess SwitchingPlugin::Fit::create_process(const SwitchingSystem& system) const {
  return {plugin_->get_data(*model_), system};
}

SwitchingProcess& SwitchingPlugin::Fit::converge_posterior() {
  auto* process = dynamic_cast<SwitchingProcess*>(&get_process());
  if (process == nullptr) {
    single_state_process_ =
        std::make_unique<SwitchingProcess>(plugin_->get_data(*model_), get_system());
    process = single_state_process_.get();
  }
  process->compute_posterior(PosteriorUse::kFinal);
  return *process;
}

SwitchingSystem SwitchingPlugin::Fit::canonicalize_system() {
  SwitchingSystem system = get_system();
  const SwitchingProcess* process = nullptr;
  try {
    process = &converge_posterior();
  } catch (const Error&) {
    // The smoother can fail where a state's Q is nearly singular. The fitted basis is valid too.
    model_->get_recording().get_host().throw_if_cancelled();
    return system;
  }
  system = system.select_states(
      sort_by_occupancy(compute_occupancy(process->get_marginals(), system.get_state_count())));
  const LatentMoments& moments = process->get_moments();
  LinearSystems canonical = canonicalize_systems(
      append_recurrence(system),
      sum_regressor_moments(moments, RowMatrix(moments.moments.rows(), 0)), model_->get_family(),
      [&](const LinearSystems& states) {
        // A saved model of one state is scored as a linear one.
        if (system.get_state_count() == 1)
          return model_->load(states.front()).compute_log_likelihood();
        return create_process(extract_recurrence(system.chain, states)).compute_filter_likelihood();
      },
      kEstimatedBasisTolerance);
  return extract_recurrence(system.chain, std::move(canonical));
}

// These are the principal variances of C x. With per-state emissions they are taken within each
// state, and averaged by usage.
Vector SwitchingPlugin::Fit::compute_variance_shares() {
  const SwitchingSystem system = get_system();
  const SwitchingProcess& process = converge_posterior();
  const RowMatrix& moments = process.get_moments().moments;
  const Matrix means = process.get_moments().get_means();
  const Index d = system.get_dim();
  const bool is_shared = system.shares_emissions();
  Vector shares = Vector::Zero(d);
  for (Index k = 0; k < (is_shared ? 1 : system.get_state_count()); ++k) {
    Vector weights = process.get_marginals().col(k);
    if (is_shared) weights.setOnes();
    const double usage = weights.mean();
    if (!(usage > 0)) continue;
    weights /= weights.sum();
    const Vector averages = multiply_matrices(moments.transpose(), weights);
    const Matrix deviations = weights.cwiseSqrt().asDiagonal() *
                              (means.rowwise() - averages.segment(count_pairs(d), d).transpose());
    const Matrix covariance =
        unpack_symmetric(averages.data(), d) + multiply_transposed_left(deviations, deviations);
    const LinearSystem& state = system.states[k];
    const Matrix loadings = multiply_matrices(state.get_C(), compute_matrix_root(covariance));
    // A standardized channel has a variance of 1. A count's is taken on its predictor's scale.
    const Vector totals =
        (loadings.rowwise().squaredNorm() + state.observation.noise.get_variances())
            .cwiseMax(model_->get_family().is_discrete() ? 0 : 1);
    shares +=
        usage / static_cast<double>(loadings.rows()) *
        decompose_column_gram(totals.cwiseSqrt().cwiseInverse().asDiagonal() * loadings).values;
  }
  return shares;
}

Json SwitchingPlugin::Fit::write(kit::WriteAs as) {
  SwitchingSystem system = as.canonical ? canonicalize_system() : get_system();
  for (LinearSystem& state : system.states) state = model_->export_system(state);
  return system.write_json(model_->get_family(), as.compact);
}

Answer SwitchingPlugin::Fit::quantities(const Json& request) {
  const SwitchingSystem system = get_system();
  const Index state_count = system.get_state_count();
  const Recording& recording = model_->get_recording();
  const auto compute_usage = [&]() -> Vector {
    if (state_count == 1) return Vector::Ones(1);
    return compute_occupancy(converge_posterior().get_marginals(), state_count);
  };
  const auto average_over_states = [&](const auto& compute_value) {
    const Vector usage = compute_usage();
    double sum = 0;
    for (Index k = 0; k < state_count; ++k) sum += usage(k) * compute_value(system.states[k]);
    return sum;
  };
  Answer answer;
  for (const std::string name : request.at("names")) {
    if (name == "output_log_det") {
      answer.facts[name] = average_over_states(
          [&](const LinearSystem& state) { return compute_output_log_det(state, recording); });
    } else if (name == "filter_memory") {
      answer.facts[name] = average_over_states([&](const LinearSystem& state) {
        return compute_filter_memory(state, recording.get_layout());
      });
    } else if (name == "conditional_log_likelihood") {
      answer.facts[name] = converge_posterior().compute_conditional_log_likelihood() +
                           recording.get_units().compute_log_jacobian();
    } else if (name == "fisher_log_volume") {
      const SystemShape shape = model_->get_shape(system.states.front());
      answer.facts[name] =
          compute_fisher_log_volume(shape, model_->get_constraints()) +
          compute_transition_log_volume(state_count) +
          static_cast<double>(state_count - 1) *
              compute_state_log_volume(shape, plugin_->shares_emissions(shape.dim));
    } else if (name == "unused_parameters" && plugin_->is_hmm(system.get_dim(), state_count)) {
      answer.facts[name] = count_unused_transitions(converge_posterior().get_counts());
    } else if (name == "state_occupancy") {
      answer.facts[name] = write_vector(compute_usage());
    } else if (name == "state_parameters") {
      answer.facts[name] =
          plugin_->count_state_parameters(*model_, model_->get_shape(system.states.front())) +
          state_count - 1;
    } else if (name == "held_out_ratios" && model_->get_family().is_discrete()) {
      const auto predict_rates = [&](const std::vector<Index>& held_out) {
        // The held-out units must carry no information about the latents or the state.
        SwitchingSystem masked = system;
        for (LinearSystem& state : masked.states) {
          ObservationParameters& observation = state.observation;
          observation.weights(held_out, Eigen::all).setZero();
          if (observation.shape.size() > 0) observation.shape(held_out).setOnes();
        }
        SwitchingProcess process = create_process(masked);
        process.compute_posterior(PosteriorUse::kFinal);
        return process.compute_expected_values(system);
      };
      answer.facts[name] = compute_co_smoothing(model_->get_data(), predict_rates);
    }
  }
  return answer;
}

Answer SwitchingPlugin::Fit::summarise(const Json& /*request*/) {
  // The states are numbered as in the saved model.
  const SwitchingSystem system = canonicalize_system();
  const Index state_count = system.get_state_count();
  SwitchingPath states;
  create_process(system).compute_filter_likelihood(&states);
  const MarkovCounts counts =
      estimate_counts(states.marginals, state_count, model_->get_data().trials);
  Answer summary;
  add_state_table(summary, model_->get_view(), compute_occupancy(states.marginals, state_count),
                  DwellTimes(states.viterbi_path, model_->get_data().trials, state_count),
                  {"stay_probability"}, compute_mean_transitions(system.chain, counts).diagonal());
  std::vector<Matrix> dynamics;
  dynamics.reserve(system.states.size());
  for (const LinearSystem& state : system.states) dynamics.emplace_back(state.dynamics.get_A());
  add_poles(summary, dynamics, model_->get_view());
  if (system.get_dim() > 0) add_variance_explained(summary, compute_variance_shares());
  add_modes(summary, system.states, model_->get_view(), model_->get_units().outputs);
  return summary;
}

Answer SwitchingPlugin::Fit::infer(const Json& request) {
  const kit::View& view = model_->get_view();
  if (request.value("forecast", 0) > 0 || view.side("path").width > 0) {
    throw InputError(
        "slds takes neither --forecast nor --path; to forecast, add empty rows to the data and "
        "read `imputed`");
  }
  const SwitchingSystem system = get_system();
  const Index state_count = system.get_state_count();
  const double log_likelihood = compute_log_likelihood();
  SwitchingProcess& process = converge_posterior();
  const double bound =
      process.compute_posterior(PosteriorUse::kFinal) + model_->get_units().compute_log_jacobian();
  SwitchingPath states;
  states.seed = request.value("seed", 1UL);
  states.draws.resize(
      state_count == 1 ? 1
                       : std::clamp(kDrawnStepCount / view.steps(), kMinDrawCount, kMaxDrawCount));
  process.compute_filter_likelihood(&states);
  Answer answer{{{"log_likelihood", log_likelihood}, {"elbo", bound}}, {}};
  add_state_arrays(answer, states.viterbi_path, states.marginals, state_count);
  add_state_table(answer, view, compute_occupancy(states.marginals, state_count),
                  DwellTimes(states.viterbi_path, model_->get_data().trials, state_count), {},
                  Matrix(state_count, 0));
  process.smooth_over_draws(std::move(states));
  LatentMoments moments = process.get_moments();
  if (!request.value("covariances", true)) moments.lagged.resize(0, 0);
  add_latent_arrays(answer, moments);
  add_expected_values(answer, *process.get_observations().front(), model_->get_units(),
                      process.compute_expected_values(system));
  return answer;
}

}  // namespace latdim::components
