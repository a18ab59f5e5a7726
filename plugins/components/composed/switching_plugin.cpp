// The plan and the starts of a SwitchingPlugin. States are first found in the latents of a
// one-state fit, and then all parameters are fitted.

#include "components/composed/switching_plugin.hpp"

#include "components/composed/heavy_tails.hpp"
#include "components/composed/simulation.hpp"
#include "components/latent/linear/resize.hpp"
#include "components/latent/switching/position_segmentation.hpp"
#include "components/transition/recurrent.hpp"
#include "numerics/whiteness.hpp"

namespace latdim::components {
namespace {

constexpr Index kMaxSwitchingDim = 40;
constexpr Index kMaxOpenDim = 20;
constexpr int kInitializerSteps = 12;
constexpr int kTrialSteps = 10;
constexpr int kHmmSteps = 60;
constexpr double kHmmTolerance = 0.02;
constexpr Index kMaxPrincipalComponents = 10;
// A state's own R has a floor this much higher, or it could shrink onto a few repeated values.
constexpr double kPerStateFloorFactor = 1e3;

std::string choose_family_name(const kit::View& view, const Json& options) {
  std::string name = options.value("observations", "auto");
  if (name != "auto") return name;
  const bool has_counts = Json::parse(view.about()).at("kind") == "counts";
  return has_counts && options.value("noise", "auto") == "auto" ? "poisson" : "gaussian";
}

SwitchingSystem match_states(const Json& params, const LinearModel& model) {
  SwitchingSystem system = SwitchingSystem::read_json(params);
  for (LinearSystem& state : system.states)
    state = model.match_system(state, SwitchingSystem::identify_family(params));
  return system;
}

EmissionKind get_emission_kind(const LinearModel& model, const Candidate& candidate) {
  return {&model.get_family(), model.get_noise_form(candidate) == CovarianceForm::kFull};
}

/// The leading principal components of the channels, each with unit variance.
Matrix compute_principal_scores(const SwitchingData& data, Index count) {
  RowMatrix values = data.observations->values.leftCols(data.observations->channel_count);
  if (data.family->is_discrete()) values = values.cwiseSqrt();
  values.rowwise() -= Eigen::RowVectorXd(values.colwise().mean());
  const Matrix scores = multiply_transposed_left(
      values.transpose(), compute_leading_directions(values, std::min(count, values.cols())));
  return scores * (scores.colwise().norm().array().max(1e-300).inverse() * std::sqrt(scores.rows()))
                      .matrix()
                      .asDiagonal();
}

/// A state of held values has almost no noise, so a floor from its own predictions would fall with
/// every warm start, until rounding decided the posterior. The mean over the states does not.
Matrix compute_state_noise_floor(const SwitchingSystem& system) {
  // The starts are one-state fits, whose own floor can be this fraction of kInvertibleStateFloor.
  constexpr double kFloorShare = 0.1;
  Matrix sum = Matrix::Zero(system.get_dim(), system.get_dim());
  for (const LinearSystem& state : system.states) sum += compute_prediction_covariance(state);
  return kFloorShare * kInvertibleStateFloor / static_cast<double>(system.get_state_count()) * sum;
}

void add_regression(SwitchingRegressions& regimes, Regression regression, Index constant_index,
                    const Matrix& floor) {
  const Index targets = regression.weights.rows();
  const Index regressors = regression.weights.cols();
  regimes.relations.push_back({targets, regressors, constant_index,
                               make_free_constraints(regressors, floor),
                               static_cast<double>(2 * regressors + targets)});
  regimes.states.front().push_back(std::move(regression));
}

}  // namespace

Candidate SwitchingPlugin::identify(const Json& params) {
  const SwitchingSystem system = SwitchingSystem::read_json(params);
  const ObservationFamily& family = SwitchingSystem::identify_family(params);
  Json options{{"observations", family.name},
               {"emissions", system.shares_emissions() ? "shared" : "per-state"},
               {"initial", "free"}};
  if (system.chain.is_recurrent()) options["transitions"] = "recurrent";
  const bool has_full_noise = std::ranges::any_of(
      system.states, [](const LinearSystem& state) { return state.observation.noise.is_full(); });
  if (!family.is_discrete()) options["noise"] = has_full_noise ? "full" : "diagonal";
  return {static_cast<int>(system.get_dim()), static_cast<int>(system.get_state_count()), options};
}

Answer SwitchingPlugin::simulate(const Json& params, kit::View view, std::uint64_t seed) {
  const SwitchingSystem system = SwitchingSystem::read_json(params);
  RandomStream random(seed, view.trials().size());
  std::vector<Index> path(view.steps());
  const auto draw_state = [&](Index step, const Vector* previous) {
    return path[step] = random.draw_categorical(
               previous != nullptr
                   ? system.chain.compute_next_probabilities(path[step - 1], previous->data())
                   : system.chain.first);
  };
  Answer answer = simulate_systems(system.states, SwitchingSystem::identify_family(params), view,
                                   seed, draw_state);
  answer.arrays.push_back(make_path_array(path));
  return answer;
}

SwitchingPlugin::SwitchingPlugin(const kit::Host& host, const kit::View& view, const Json& options)
    : models_(host, view, options, choose_family_name(view, options)),
      emissions_option_(options.value("emissions", "auto")),
      is_recurrent_(requests_recurrence(options)),
      prior_{options.value("stickiness", 0.0)} {
  for (const ObservationFamily* family : get_observation_families())
    caches_[family].initializers = std::vector<Lazy<Initializer>>(kMaxSwitchingDim + 1);
}

const LinearModel& SwitchingPlugin::get_model(const Candidate& candidate) const {
  const std::string name = candidate.options.value("observations", "");
  return name.empty() ? models_.get_selected_model()
                      : models_.get_model(find_observation_family(name));
}

// Without latents, states that shared their emissions would be identical.
bool SwitchingPlugin::shares_emissions(Index dim) const {
  return emissions_option_ == "shared" || (emissions_option_ == "auto" && dim > 0);
}

const HmmRecording& SwitchingPlugin::get_hmm_recording() const {
  return hmm_recording_.get_or_create([this] {
    const LinearModel& model = models_.get_selected_model();
    return HmmRecording(model.get_recording().get_host(), model.get_view(), model.get_family(), 0);
  });
}

const HmmStarts& SwitchingPlugin::get_hmm_starts() const {
  return hmm_starts_.get_or_create(
      [this] { return HmmStarts(get_hmm_recording(), prior_, false); });
}

const SwitchingData& SwitchingPlugin::get_data(const LinearModel& model) const {
  return caches_.at(&model.get_family()).data.get_or_create([&] {
    const kit::View& view = model.get_view();
    return SwitchingData{
        &model.get_family(), &model.get_data(),
        gather_rows(view.side("state_inputs"), list_rows(view), model.get_units().state_inputs)};
  });
}

Json SwitchingPlugin::plan() const {
  const LinearModel& model = models_.get_selected_model();
  if (!model.get_family().noise.empty())
    throw InputError("noise=autoregressive cannot be used with switching dynamics");
  Json plan = model.plan();
  const Json& options = models_.get_options();
  const bool tries_student =
      options.value("observations", "auto") == "auto" && options.value("noise", "auto") == "auto" &&
      model.get_family().is_conjugate && may_have_heavy_tails(model.get_data());
  if (tries_student) {
    Json variant = plan["variants"].front();
    variant["options"]["observations"] = "student";
    plan["variants"].insert(plan["variants"].begin() + 1, variant);
  }
  if (!model.get_family().is_conjugate || tries_student || is_recurrent_)
    plan["step"] = "approximate";
  plan["costly_from"] = kCostlyDim;
  plan["open_dim"] = kMaxOpenDim;
  plan["resolved"]["observations"] = model.get_family().name;
  for (Json& variant : plan["variants"]) {
    variant["dim"][1] = std::min(variant["dim"][1].get<Index>(), kMaxSwitchingDim);
    variant["states"] = get_state_range(model.get_view());
  }
  return plan;
}

Index SwitchingPlugin::count_state_parameters(const LinearModel& model,
                                              const SystemShape& shape) const {
  const Index d = shape.dim;
  const Index dynamics = d * (d + (is_recurrent_ ? 2 : 1) + shape.state_inputs) + count_pairs(d);
  if (shares_emissions(d)) return dynamics;
  const Index shape_count = model.get_family().shape ? 1 : 0;
  return dynamics + shape.channels * (d + 1 + shape.obs_inputs + shape_count) +
         count_noise_parameters(shape.noise, shape.channels);
}

Json SwitchingPlugin::count(const Candidate& candidate) const {
  const LinearModel& model = get_model(candidate);
  Json single = model.count(candidate);
  if (candidate.states == 1) return single;
  const SystemShape shape = model.get_shape(candidate.dim, model.get_noise_form(candidate));
  const auto count_parameters = [&](Index states) {
    return single["parameters"].get<Index>() + (states - 1) * count_state_parameters(model, shape) +
           prior_.count_parameters(states, shape.trials);
  };
  const Index parameters = count_parameters(candidate.states);
  const Index values_per_step = (model.get_family().is_conjugate ? 1 : 7) * shape.channels +
                                9 * shape.dim * (shape.dim + 1) + Index{14} * candidate.states + 50;
  Json reply{
      {"parameters", parameters},
      {"tolerance", kSwitchingTolerance * compute_default_tolerance(parameters, candidate.dim)},
      {"memory", estimate_fit_bytes(parameters, model.get_recording().get_layout().get_step_count(),
                                    values_per_step)}};
  // A latent for each channel can imitate any levels, so those states are charged like an HMM's.
  if (is_hmm(candidate.dim, candidate.states) || candidate.dim >= shape.channels)
    reply["noise_gain"] = describe_state_gain(parameters - count_parameters(candidate.states - 1));
  return reply;
}

ComposedEm SwitchingPlugin::create_constrained_em(const LinearModel& model, SwitchingSystem system,
                                                  std::optional<CovarianceForm> noise) const {
  resize_recurrence(system.chain, is_recurrent_ ? system.get_dim() : 0);
  const LinearSystem& first = system.states.front();
  SwitchingConstraints constraints{shares_emissions(system.get_dim()), prior_};
  const Matrix floor = compute_state_noise_floor(system);
  constraints.transition = make_free_constraints(first.dynamics.transition.weights.cols(), floor);
  // With a stationary start, the first latent keeps the distribution of the one-state fit.
  constraints.first.noise_fixed = true;
  if (model.get_initial_state() != InitialState::kStationary) constraints.first.free_columns = {0};
  if (model.get_initial_state() == InitialState::kFree)
    constraints.first = make_free_constraints(1, floor);
  for (LinearSystem& state : system.states) {
    state.dynamics.first = first.dynamics.first;
    Matrix& Q = state.dynamics.transition.noise.values;
    Q = apply_covariance_floor(Q, floor);
    constraints.observation = make_free_constraints(state.observation.weights.cols(), {});
    model.constrain_observation(state.observation, noise, constraints.observation);
    if (!noise) continue;
    if (is_hmm(system.get_dim(), system.get_state_count())) {
      // The distances between the states' means would inflate any floor from a one-state fit.
      const HmmRecording& recording = get_hmm_recording();
      constraints.observation.floor =
          Covariance{CovarianceForm::kDiagonal, recording.noise_floor}
              .scale_coordinates(
                  recording.units.outputs.scale.cwiseQuotient(model.get_units().outputs.scale))
              .convert_to(*noise)
              .values;
    } else if (!constraints.shares_emissions && system.get_state_count() > 1) {
      constraints.observation.floor *= kPerStateFloorFactor;
    }
    state.observation.noise = apply_noise_floor(state.observation.noise.convert_to(*noise),
                                                constraints.observation.floor);
  }
  return {std::make_unique<SwitchingProcess>(get_data(model), system, constraints),
          model.get_view(), model.get_units()};
}

const SwitchingPlugin::Initializer& SwitchingPlugin::get_initializer(const LinearModel& model,
                                                                     Index dim) const {
  return caches_.at(&model.get_family()).initializers.at(dim).get_or_create([&] {
    // Full noise would absorb the dimensions whose dynamics cancel between the states.
    const bool is_isotropic = models_.get_options().value("noise", "auto") == "isotropic";
    const Candidate single{
        static_cast<int>(dim), 1, {{"noise", is_isotropic ? "isotropic" : "diagonal"}}};
    const std::size_t principal_start = model.get_family().is_time_invariant ? 1 : 0;
    ComposedEm em = create_constrained_em(
        model,
        SwitchingSystem::from_linear(
            model.start(single, principal_start, 0).get_linear_process().get_system()),
        model.get_noise_form(single));
    for (int step = 0; step < kInitializerSteps; ++step) em.step();
    const auto& process = dynamic_cast<const SwitchingProcess&>(em.get_process());
    SwitchingSystem system = process.get_system();
    // A shape that has reached the lower end of its range would stay there in every larger fit.
    if (const auto& shape = model.get_family().shape) {
      Vector& values = system.states.front().observation.shape;
      values = values.cwiseMax(shape->initial);
    }

    const SwitchingData& data = get_data(model);
    const TrialOffsets& trials = data.observations->trials;
    const Index input_count = data.state_inputs.cols();
    const Matrix scores = shares_emissions(dim)
                              ? Matrix(trials.back(), 0)
                              : compute_principal_scores(data, kMaxPrincipalComponents);
    const Index score_count = scores.cols();
    const Dynamics& dynamics = system.states.front().dynamics;
    SwitchingRegressions regressions{{}, {{}}};
    add_regression(regressions, dynamics.transition, dim, 1e-4 * dynamics.get_Q());
    add_regression(
        regressions,
        {Matrix::Zero(score_count, 1), {CovarianceForm::kFull, make_identity(score_count)}}, 0,
        1e-4 * make_identity(score_count));
    // Each row is [x(t), x(t-1), 1, u(t-1)] and then [principal scores, 1].
    HmmData signals{data.observations->host, trials,
                    RowMatrix::Zero(trials.back(), 2 * dim + 2 + input_count + score_count)};
    const Index transition_count = trials.back() - 1;
    const auto means = process.get_moments().get_means();
    signals.values.block(1, 0, transition_count, dim) = means.bottomRows(transition_count);
    signals.values.block(1, dim, transition_count, dim) = means.topRows(transition_count);
    signals.values.col(2 * dim).setOnes();
    signals.values.block(1, 2 * dim + 1, transition_count, input_count) =
        data.state_inputs.topRows(transition_count);
    for (const Index first : std::span(trials).first(trials.size() - 1))
      signals.values.row(first).setZero();
    signals.values.middleCols(2 * dim + 1 + input_count, score_count) = scores;
    signals.values.rightCols(1).setOnes();
    return Initializer{system, HmmInitializer(std::move(signals), regressions, prior_)};
  });
}

SwitchingPlugin::Fit SwitchingPlugin::start_from_states(const Candidate& candidate,
                                                        const HmmFit& hmm) const {
  const LinearModel& model = get_model(candidate);
  SwitchingSystem system = get_initializer(model, candidate.dim)
                               .system.select_states(std::vector<Index>(candidate.states, 0));
  // Recurrent transitions are only improved by each M-step, so they need a start.
  system.chain = hmm.model.chain;
  ComposedEm em = create_constrained_em(model, std::move(system), model.get_noise_form(candidate));
  dynamic_cast<SwitchingProcess&>(em.get_process()).condition_on_marginals(hmm.posterior.marginals);
  em.update_parameters();
  return {*this, model, std::move(em)};
}

SwitchingPlugin::Fit SwitchingPlugin::start_from_hmm(const Candidate& candidate, HmmEm em) const {
  const LinearModel& model = get_model(candidate);
  em.run_em(kHmmSteps, kHmmTolerance);
  const HmmSystem hmm = em.get_recording().unstandardize_system(em.get_system());
  LinearSystem state = model.export_system(get_initializer(model, 0).system.states.front());
  SwitchingSystem system{hmm.chain, {}};
  system.states.reserve(hmm.states.size());
  for (const ObservationParameters& observation : hmm.states) {
    state.observation = observation;
    system.states.push_back(model.match_system(state, model.get_family()));
  }
  return {*this, model,
          create_constrained_em(model, std::move(system), model.get_noise_form(candidate))};
}

SwitchingPlugin::Fit SwitchingPlugin::start(const Candidate& candidate, std::size_t index,
                                            std::uint64_t seed) const {
  const LinearModel& model = get_model(candidate);
  if (candidate.states == 1) return {*this, model, model.start(candidate, index, seed)};
  if (is_hmm(candidate.dim, candidate.states)) {
    return start_from_hmm(candidate,
                          get_hmm_starts().create_start(get_emission_kind(model, candidate),
                                                        candidate.states, index, seed));
  }
  const HmmInitializer& initializer = get_initializer(model, candidate.dim).hmm;
  Fit split = start_from_states(candidate, initializer.create_start(candidate.states, index, seed));
  if (!is_recurrent_ || index > 0 || candidate.dim == 0) return split;
  // Splitting can miss states that only their positions tell apart, so a second start uses those.
  const HmmFit single = initializer.create_start(1, 0, 0);
  const RowMatrix positions = single.get_data().values.middleCols(candidate.dim, candidate.dim);
  Fit regional = start_from_states(
      candidate,
      initializer.create_from_marginals(segment_by_position(single, positions, candidate.states),
                                        candidate.states, candidate.states));
  const auto run_trial = [](Fit& fit) {
    for (int step = 0; step < kTrialSteps; ++step) fit.step();
    return fit.compute_log_likelihood();
  };
  return run_trial(regional) > run_trial(split) ? std::move(regional) : std::move(split);
}

SwitchingPlugin::Fit SwitchingPlugin::adapt(const Candidate& candidate, const Json& params,
                                            bool explore) const {
  const LinearModel& model = get_model(candidate);
  SwitchingSystem system = match_states(params, model);
  const Index state_count = system.get_state_count();
  if (candidate.states == 1) {
    if (state_count > 1) return start(candidate, 1, 0);
    return {*this, model, model.adapt(candidate, system.states.front(), explore)};
  }
  const bool is_same_size = candidate.dim == system.get_dim() && candidate.states == state_count;
  const bool is_nested = candidate.dim >= system.get_dim() && candidate.states >= state_count &&
                         (system.shares_emissions() || !shares_emissions(candidate.dim));
  if (is_same_size || (!explore && is_nested)) {
    system = system.select_states(pad_state_indices(state_count, candidate.states));
    for (LinearSystem& state : system.states) state = pad_system(state, candidate.dim, 0);
    return {*this, model,
            create_constrained_em(model, std::move(system), model.get_noise_form(candidate))};
  }
  SwitchingPath states;
  SwitchingProcess(get_data(model), system).compute_filter_likelihood(&states);
  if (is_hmm(candidate.dim, candidate.states)) {
    return start_from_hmm(
        candidate, get_hmm_starts().create_from_marginals(get_emission_kind(model, candidate),
                                                          std::move(states.marginals), state_count,
                                                          candidate.states));
  }
  return start_from_states(
      candidate,
      get_initializer(model, candidate.dim)
          .hmm.create_from_marginals(std::move(states.marginals), state_count, candidate.states));
}

SwitchingPlugin::Fit SwitchingPlugin::load(const Json& params) const {
  const LinearModel& model = models_.get_model(SwitchingSystem::identify_family(params));
  const SwitchingSystem system = match_states(params, model);
  if (system.get_state_count() == 1) return {*this, model, model.load(system.states.front())};
  return {*this, model,
          ComposedEm(std::make_unique<SwitchingProcess>(get_data(model), system), model.get_view(),
                     model.get_units())};
}

}  // namespace latdim::components
