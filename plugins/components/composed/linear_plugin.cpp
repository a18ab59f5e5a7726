#include "components/composed/linear_plugin.hpp"

#include <cmath>
#include <format>

#include "components/composed/canonical_basis.hpp"
#include "components/composed/co_smoothing.hpp"
#include "components/composed/fit_conditions.hpp"
#include "components/composed/inference.hpp"
#include "components/composed/linear_factors.hpp"
#include "components/composed/modes.hpp"
#include "components/composed/plant_order.hpp"
#include "components/composed/simulation.hpp"
#include "components/composed/summaries.hpp"
#include "components/factors/rotation.hpp"
#include "components/latent/linear/dead_time.hpp"
#include "components/latent/linear/equalizer.hpp"
#include "components/latent/linear/system_json.hpp"
#include "components/observation/bound_correction.hpp"

namespace latdim::components {
namespace {

// In nats. Estimates that differ by less than this, plus their error, are taken to agree.
constexpr double kAgreementTolerance = 3;
constexpr double kSummaryEntryCount = 3e7;
constexpr double kInferenceEntryCount = 2e8;
constexpr double kMinParticleCount = 64;
constexpr double kMaxParticleCount = 20'000;

Json describe_posterior_options() {
  Json options = Json::array(
      {Json{{"name", "posterior"},
            {"default", "corrected"},
            {"choices", {"corrected", "laplace"}},
            {"help",
             "for counts, laplace takes the rates at the mode, which is biased at low rates"}},
       Json{{"name", "newton_max_iter"},
            {"default", NewtonOptions().max_iterations},
            {"range", {1, 10'000}},
            {"help", "Newton steps in one E-step, for observations that are not Gaussian"}},
       Json{{"name", "newton_tol"},
            {"default", NewtonOptions().tolerance},
            {"range", {0, 1e6}},
            {"help", "they stop when the next would gain fewer nats"}},
       Json{{"name", "particles"},
            {"default", 0},
            {"range", {0, 1'000'000}},
            {"help", "for the importance-sampling check; 0 suits them to the size of the data"}}});
  for (Json& option : options) option["for_infer"] = true;
  return options;
}

Json describe_front_end_options() {
  return Json::array(
      {Json{{"name", "delay"},
            {"range", {1, 100'000}},
            {"help", "the lag at which outputs first respond to inputs; estimated unless set"}},
       Json{{"name", "equalize"},
            {"choices", {"auto", "never"}},
            {"help", "never counts an anti-alias filter as part of the state; auto unless set"}}});
}

/// Each dimension's share of the variance, averaged over the channels.
Vector compute_variance_shares(const LinearSystem& canonical, const LinearModel& model) {
  Matrix shares = canonical.get_C().cwiseAbs2();
  const Vector noise = canonical.observation.noise.get_variances();
  // The variance over the whole recording, on the predictor's scale. It exceeds the observed
  // variance of 1 where a series covers only part of a trend.
  Vector totals = noise + shares.rowwise().sum();
  if (!model.get_family().is_discrete()) totals = totals.cwiseMax(1);
  if (model.get_family().is_time_invariant && canonical.dynamics.get_input_count() > 0) {
    // The basis leaves out the part of the state that follows the inputs, which counts here.
    const Matrix& moments = model.get_recording().get_offset_moments();
    const Index inputs = moments.rows() - 1;
    const Matrix D = canonical.observation.weights.rightCols(inputs);
    const Matrix covariance = moments.bottomRightCorner(inputs, inputs) / moments(0, 0) -
                              compute_gram_matrix(moments.col(0).tail(inputs) / moments(0, 0));
    const Vector remaining =
        1 - (noise + multiply_matrices(D, covariance).cwiseProduct(D).rowwise().sum()).array();
    totals = totals.cwiseMin(
        shares.rowwise().sum().cwiseMax(1e-300).cwiseQuotient(remaining.cwiseMax(1e-300)));
  }
  return (totals.cwiseInverse().asDiagonal() * shares).colwise().mean();
}

/// An equalizer would spread each gap over its whole length, so data with gaps goes without it.
FrontEnd restrict_to_view(FrontEnd front_end, const kit::View& view) {
  if (front_end.equalizer.size() > 0 &&
      Units(view, OutputScaling::kNone, false).observed.minCoeff() <
          static_cast<double>(view.steps()))
    front_end.equalizer.resize(0);
  return front_end;
}

/// A model file's parameters, in the data's units.
struct ParsedModel {
  ParsedModel(Json params, const std::string& default_family)
      : front_end(FrontEnd::extract_from(params)),
        family(identify_family(params, default_family)),
        system(read_linear_system(params, family)) {
    if (family.is_discrete() && front_end.equalizer.size() > 0)
      throw InputError("parameter equalizer cannot be used with counts");
  }

  FrontEnd front_end;
  const ObservationFamily& family;
  LinearSystem system;
};

}  // namespace

Json LinearPlugin::complete_description(Json description, const std::string& default_family) {
  // Results list every option that has a default, so only those that apply to the default family
  // have one.
  const bool has_counts = find_observation_family(default_family).is_discrete();
  Json options = Json::array(
      {describe_observations_option(
           default_family,
           std::format("the distribution of y given the state; {} unless set", default_family)),
       describe_noise_option(true)});
  options[0].erase("default");
  if (has_counts) options[1].erase("default");
  for (Json& option : describe_posterior_options()) {
    if (!has_counts) option.erase("default");
    options.push_back(option);
  }
  for (const Json& option : describe_front_end_options()) options.push_back(option);
  for (const Json& option : ConstraintOptions::describe_options()) options.push_back(option);
  options.emplace_back(factors::describe_rotation_option()).erase("default");
  description.update({{"axes", {"dim"}},
                      {"quantity", "state-order"},
                      {"held_out_measures", describe_held_out_measures()},
                      {"inputs", true},
                      {"options", options}});
  return description;
}

Candidate LinearPlugin::identify_system(const Json& params, const std::string& default_family) {
  const auto [front_end, family, system] = ParsedModel(params, default_family);
  Json options = Json::object();
  if (family.name != default_family) options["observations"] = family.name;
  if (!family.is_discrete()) {
    options["noise"] =
        family.noise.empty() ? get_name(system.observation.noise.form) : std::string(family.noise);
  }
  options["initial"] = "free";
  return {static_cast<int>(system.get_dim()), 1, options};
}

Answer LinearPlugin::simulate_system(const Json& params, const kit::View& view, std::uint64_t seed,
                                     const std::string& default_family) {
  const auto [front_end, family, system] = ParsedModel(params, default_family);
  const FrontEndView delayed(view, front_end, false);
  Answer answer = simulate_systems({system}, family, delayed.get_view(), seed);
  invert_equalizer(front_end.equalizer, view, answer.arrays.front());
  return answer;
}

LinearPlugin::LinearPlugin(const kit::Host& host, const kit::View& view, const Json& options,
                           std::string default_family)
    : host_(host), view_(view), options_(options), default_family_(std::move(default_family)) {}

const LinearModelCache& LinearPlugin::get_models(const FrontEnd& front_end) const {
  Json key;
  front_end.write_to(key);
  const std::lock_guard lock(mutex_);
  return models_
      .try_emplace(key.dump(), host_, view_, options_,
                   options_.value("observations", default_family_), front_end)
      .first->second;
}

FrontEnd LinearPlugin::choose_front_end() const {
  if (options_.contains("start")) {
    Json params = options_["start"];
    return restrict_to_view(FrontEnd::extract_from(params), view_);
  }
  if (options_.contains("delay"))
    return {create_uniform_delays(view_, std::lround(options_["delay"].get<double>()) - 1), {}};
  const ObservationFamily& family = find_observation_family(
      options_.value("observations", default_family_), options_.value("noise", "auto"));
  if (family.is_discrete() || ConstraintOptions(options_).determines_basis()) return {};
  if (view_.side("state_inputs").width + view_.side("obs_inputs").width > 0)
    return {estimate_input_delays(view_), {}};
  if (!family.is_time_invariant || options_.value("equalize", "auto") == "never") return {};
  return {{}, design_equalizer(view_)};
}

const LinearModel& LinearPlugin::get_selected_model() const {
  return get_models(front_end_.get_or_create([this] { return choose_front_end(); }))
      .get_selected_model();
}

LinearPlugin::Fit LinearPlugin::start(const Candidate& candidate, std::size_t index,
                                      std::uint64_t seed) const {
  const LinearModel& model = get_selected_model();
  return {*this, model, model.start(candidate, index, seed)};
}

LinearPlugin::Fit LinearPlugin::adapt(const Candidate& candidate, const Json& params,
                                      bool explore) const {
  const auto [front_end, family, system] = ParsedModel(params, default_family_);
  const LinearModel& model = get_selected_model();
  return {*this, model, model.adapt(candidate, model.match_system(system, family), explore)};
}

LinearPlugin::Fit LinearPlugin::load(const Json& params) const {
  const auto [front_end, family, system] = ParsedModel(params, default_family_);
  const LinearModel& model = get_models(restrict_to_view(front_end, view_)).get_model(family);
  return {*this, model, model.load(model.match_system(system, family))};
}

Json LinearPlugin::Fit::write(kit::WriteAs as) {
  const ObservationFamily& family = model_->get_family();
  LinearSystems systems{get_linear_process().get_system()};
  const Json& options = plugin_->options_;
  if (factors::RotationOptions(options).reorients_parameters(as.canonical) &&
      !model_->get_constraints().determines_basis()) {
    const auto score_system = [&](const LinearSystems& candidate) {
      return model_->load(candidate.front()).compute_log_likelihood();
    };
    systems = canonicalize_systems(
        systems, get_linear_process().compute_regressor_moments(), family, score_system,
        family.is_conjugate ? kExactBasisTolerance : kEstimatedBasisTolerance);
    systems.front() = rotate_system(systems.front(), *model_, options);
  }
  Json params = write_linear_system(model_->export_system(systems.front()), family, as.compact);
  if (family.name != plugin_->default_family_) params["observations"] = family.name;
  model_->get_front_end().write_to(params);
  return params;
}

Answer LinearPlugin::Fit::quantities(const Json& request) {
  LinearProcess& process = get_linear_process();
  const LinearSystem system = process.get_system();
  const ObservationFamily& family = model_->get_family();
  const Recording& recording = model_->get_recording();
  Answer answer;
  for (const std::string name : request.at("names")) {
    if (name == "output_log_det") {
      answer.facts[name] = compute_output_log_det(system, recording);
    } else if (name == "filter_memory") {
      answer.facts[name] = compute_filter_memory(system, recording.get_layout());
    } else if (name == "conditional_log_likelihood") {
      answer.facts[name] =
          recording.get_units().compute_log_jacobian() +
          (family.is_time_invariant
               ? process.get_collapsed_posterior().conditional_log_likelihood
               : model_->create_observation(system.observation)
                     ->compute_potentials(process.get_newton_posterior().path.extract_means(),
                                          Linearization::kExpected));
    } else if (name == "fisher_log_volume") {
      answer.facts[name] =
          compute_fisher_log_volume(model_->get_shape(system), model_->get_constraints());
    } else if (name == "held_out_ratios" && family.is_discrete()) {
      const auto predict_rates = [&](const std::vector<Index>& held_out) {
        LinearSystem masked = system;
        masked.get_C()(held_out, Eigen::all).setZero();
        const NewtonOptions newton{model_->get_newton_options().linearization, 50, 1e-3};
        return process.get_observations().front()->compute_expected_values(
            model_->smooth_system(masked, newton).path);
      };
      answer.facts[name] = compute_co_smoothing(model_->get_data(), predict_rates);
    }
  }
  return answer;
}

Json LinearPlugin::Fit::sample_log_likelihood(double entry_count, std::uint64_t seed) {
  const LinearSystem system = get_linear_process().get_system();
  const Index cost =
      model_->get_data().get_step_count() * (system.get_channel_count() + 10 * system.get_dim());
  Index particle_count = plugin_->options_.value("particles", 0);
  if (particle_count == 0) {
    particle_count = static_cast<Index>(
        std::clamp(entry_count / static_cast<double>(cost), kMinParticleCount, kMaxParticleCount));
  }
  NewtonSmoother proposal = get_linear_process().get_newton_posterior().clone_smoother();
  proposal.converge_posterior(system.dynamics, {Linearization::kExpected, 200, 1e-6});
  const MonteCarloEstimate gap =
      sample_bound_gap(dynamic_cast<const EntrywiseModel&>(proposal.get_observation()),
                       proposal.path, proposal.potentials, particle_count, seed);
  return {{"sampled_log_likelihood",
           proposal.log_likelihood + gap.value + model_->get_units().compute_log_jacobian()},
          {"sampled_standard_error", gap.standard_error}};
}

Answer LinearPlugin::Fit::summarise(const Json& request) {
  const LinearSystem system = get_linear_process().get_system();
  const ObservationFamily& family = model_->get_family();
  const BatchLayout& layout = model_->get_recording().get_layout();
  if (request.contains("validate")) return validate_system(system, *model_, request["validate"]);
  Answer summary;
  if (!family.is_conjugate) {
    summary.facts = sample_log_likelihood(kSummaryEntryCount, 1);
    const double estimate = compute_log_likelihood();
    const double sampled = summary.facts["sampled_log_likelihood"];
    const double error = summary.facts["sampled_standard_error"];
    summary.facts["headline"] =
        std::format("Its log-likelihood is {:.1f}; importance sampling gives {:.1f} +/- {:.2f}{}",
                    estimate, sampled, error,
                    std::abs(sampled - estimate) > 4 * error + kAgreementTolerance
                        ? ". They disagree, so margins as small as their difference mean nothing"
                        : "");
  }
  const LinearSystems canonical = transform_to_canonical_basis(
      {system}, get_linear_process().compute_regressor_moments(), family);
  add_variance_explained(summary, compute_variance_shares(canonical.front(), *model_));
  add_linear_factors(summary, system, get_linear_process().compute_regressor_moments(),
                     canonical.front(), *model_, plugin_->options_);
  if (layout.get_step_count() > layout.get_trial_count()) {
    add_poles(summary, {system.dynamics.get_A()}, model_->get_view());
    add_modal_analysis(summary, system, *model_);
  }
  if (family.is_time_invariant && system.dynamics.get_input_count() > 0)
    add_plant_order(summary, system, *model_);
  add_front_end(summary, model_->get_front_end(), model_->get_view());
  if (model_->is_exact(system)) {
    add_exactness(summary);
  } else if (!family.is_discrete()) {
    auto poles = compute_filter_poles(system);
    poles.append_range(compute_eigenvalues(system.dynamics.get_A()));
    add_whiteness(
        summary,
        test_whiteness(model_->compute_residuals(system), layout.get_trial_lengths(), poles),
        model_->get_view().steps());
  }
  if (family.is_time_invariant) summary.facts["can_validate"] = true;
  return summary;
}

Answer LinearPlugin::Fit::infer(const Json& request) {
  const FrontEnd& front_end = model_->get_front_end();
  if (front_end.equalizer.size() == 0) {
    Answer answer = infer_on_model_view(request);
    plugin_->get_models(front_end).get_front_end_view().restore_skipped_steps(answer);
    return answer;
  }
  // The system describes the pass band of the recording itself, so its states are found from that.
  Json params = write({});
  params.erase("equalizer");
  Answer answer = plugin_->load(params).infer(request);
  answer.facts["log_likelihood"] = answer.facts["elbo"] = compute_log_likelihood();
  return answer;
}

Answer LinearPlugin::Fit::infer_on_model_view(const Json& request) {
  const kit::View& view = model_->get_view();
  if (model_->get_family().is_time_invariant)
    return infer_collapsed(view, model_->get_recording(), get_linear_process().get_system(),
                           request);
  Answer answer = infer_iteratively(view, model_->get_recording(), get_linear_process(), request);
  Json facts{{"log_likelihood", compute_log_likelihood()}};
  facts.update(answer.facts);
  if (!model_->get_family().is_conjugate)
    facts.update(sample_log_likelihood(kInferenceEntryCount, request.value("seed", 1UL)));
  answer.facts = std::move(facts);
  return answer;
}

}  // namespace latdim::components
