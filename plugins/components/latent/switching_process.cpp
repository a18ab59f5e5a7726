#include "components/latent/switching_process.hpp"

#include <cmath>

#include "components/observation/bound_correction.hpp"
#include "components/transition/recurrent.hpp"

namespace latdim::components {
namespace {

constexpr int kMaxPosteriorIterations = 100;
constexpr double kRelativeRounding = 1e-9;
constexpr double kRelativeTolerance = 1e-6;
constexpr int kMaxDampedAttempts = 5;

/// Shortens a Newton step that lowered the bound. The last attempt reverts it.
void damp_step(RowMatrix& potentials, const RowMatrix& accepted, int attempt) {
  potentials = accepted + (attempt + 1 < kMaxDampedAttempts ? 0.3 : 0) * (potentials - accepted);
}

/// A log-probability is at most 0, so a larger value is rounding error in diverged latents.
double validate_bound(double value, const ObservationFamily& family) {
  if (family.is_discrete() && value > 1) throw Error("the rates overflow under these parameters");
  return value;
}

/// The result of `compute_bound`, or minus infinity if an overshooting step makes it fail before
/// the last attempt.
double evaluate_attempt(int attempt, const std::function<double()>& compute_bound) {
  try {
    return compute_bound();
  } catch (const Interrupted&) {
    throw;
  } catch (const Error&) {
    if (attempt == kMaxDampedAttempts) throw;
    return -std::numeric_limits<double>::infinity();
  }
}

/// A step's precision may at most treble, since rates that overshoot decrease only slowly.
void limit_precision_growth(RowMatrix& potentials, const RowMatrix& previous, Index dim) {
  for (Index t = 0; t < previous.rows(); ++t) {
    double growth = 0;
    for (Index i = 0; i < dim; ++i) {
      const Index diagonal = get_pair_index(i, i);
      growth = std::max(growth, potentials(t, diagonal) / std::min(previous(t, diagonal), -1e-300));
    }
    if (growth > 3)
      potentials.row(t) =
          previous.row(t) + 2 / (growth - 1) * (potentials.row(t) - previous.row(t));
  }
}

ObservationModels create_observations(const SwitchingData& data, const SwitchingSystem& system,
                                      const SwitchingConstraints& constraints) {
  ObservationModels observations;
  for (const LinearSystem& state : system.states) {
    observations.push_back(data.family->create_model(
        {data.family, data.observations, state.observation, constraints.observation}));
    if (constraints.shares_emissions) break;
  }
  return observations;
}

}  // namespace

SwitchingProcess::SwitchingProcess(const SwitchingData& data, const SwitchingSystem& system,
                                   const SwitchingConstraints& constraints)
    : LatentProcess(create_observations(data, system, constraints)),
      data_(&data),
      host_(data.observations->host),
      trials_(data.observations->trials),
      transitions_(create_transitions(system.chain, constraints.chain)),
      states_(trials_.back(), system.get_state_count()),
      path_(trials_.back(), system.get_dim()) {
  const Index d = system.get_dim();
  const Index regressor_count = d + 1 + data.state_inputs.cols();
  dynamics_.relations = {{d, regressor_count, d, constraints.transition,
                          static_cast<double>(2 * regressor_count + d)}};
  first_.relations = {{d, 1, 0, constraints.first, 0}};
  for (const LinearSystem& state : system.states) {
    dynamics_.states.push_back({state.dynamics.transition});
    first_.states.push_back({state.dynamics.first});
  }
  pairs_ = make_padded_matrix(trials_.back(), dynamics_.get_pair_count());
  first_pairs_ = make_padded_matrix(std::ssize(trials_) - 1, first_.get_pair_count());
}

SwitchingSystem SwitchingProcess::get_system() const {
  SwitchingSystem system{transitions_->get_chain(), {}};
  for (Index k = 0; k < get_state_count(); ++k) {
    system.states.push_back(
        {{dynamics_.states[k][0], first_.states[k][0]}, get_observation(k).get_parameters()});
  }
  return system;
}

double SwitchingProcess::smooth_latents(bool updates_potentials) {
  const double entropy =
      smooth_blended_dynamics({host_, trials_, data_->state_inputs, get_marginals(),
                               dynamics_.compute_forms(), first_.compute_forms(), potentials_},
                              {path_, pairs_, first_pairs_}, chunk_margin_);
  if (!updates_potentials || is_conjugate()) return entropy;
  for (const auto& observation : observations_)
    observation->compute_potentials(path_, Linearization::kExpected);
  return entropy;
}

void SwitchingProcess::refresh_potentials() {
  for (const auto& observation : observations_) {
    if (!observation->has_stale_potentials()) continue;
    if (initialized_ && !is_conjugate()) {
      observation->compute_potentials(path_, Linearization::kExpected);
    } else {
      observation->initialize_potentials();
    }
  }
}

void SwitchingProcess::mix_potentials() {
  if (observations_.size() == 1) {
    potentials_ = get_potentials(0);
    return;
  }
  potentials_.setZero(path_.moments.rows(), path_.moments.cols());
  for (Index k = 0; k < get_state_count(); ++k)
    potentials_ += get_marginals().col(k).asDiagonal() * get_potentials(k);
}

void SwitchingProcess::update_positions() {
  if (transitions_->get_chain().is_recurrent())
    transitions_->set_positions(path_.get_means(), trials_);
}

double SwitchingProcess::smooth_states() {
  update_positions();
  const Index state_count = get_state_count();
  const RowMatrix forms = dynamics_.compute_transposed_forms();
  RowMatrix first_densities = make_padded_matrix(first_pairs_.rows(), state_count);
  multiply_padded(view_matrix(first_pairs_), view_matrix(first_.compute_transposed_forms()),
                  view_matrix(first_densities));
  const auto write_log_densities = [&](Index first, PaddedView densities) {
    multiply_padded(view_rows(pairs_, first, densities.rows), view_matrix(forms), densities);
    auto start = std::ranges::lower_bound(trials_, first);
    for (Index t = 0; t < densities.rows; ++t) {
      if (*start == first + t)
        std::copy_n(&first_densities(start++ - trials_.begin(), 0), state_count, densities[t]);
      double observed = 0;
      for (Index k = 0; k < state_count; ++k) {
        if (k < std::ssize(observations_)) {
          observed = compute_expected_potential(&get_potentials(k)(first + t, 0),
                                                &path_.moments(first + t, 0), path_.dim);
        }
        densities[t][k] += observed;
      }
    }
    transitions_->add_log_potentials(first, densities);
  };
  return states_.run_forward_backward(host_, trials_, transitions_->get_chain(),
                                      write_log_densities);
}

std::vector<RowMatrix> SwitchingProcess::compute_separate_potentials() const {
  std::vector<RowMatrix> potentials;
  for (Index k = 0; !is_conjugate() && observations_.size() > 1 && k < get_state_count(); ++k) {
    SwitchingProcess single(*data_, get_system().select_states({k}));
    single.initialize_posterior();
    potentials.push_back(single.get_potentials(0));
  }
  return potentials;
}

double SwitchingProcess::run_filter(SwitchingPath* states) {
  refresh_potentials();
  const std::vector<RowMatrix> separate = compute_separate_potentials();
  SwitchingChain chain{transitions_->get_chain(), {}, {}, data_->state_inputs};
  for (Index k = 0; k < get_state_count(); ++k) {
    chain.chains.push_back(Dynamics{dynamics_.states[k][0], first_.states[k][0]}.make_chain());
    chain.log_potentials.push_back(separate.empty() ? &get_potentials(k) : &separate[k]);
  }
  return run_gpb2_filter(host_, trials_, chain, states);
}

double SwitchingProcess::compute_latent_bound(double entropy) const {
  RowMatrix densities = make_padded_matrix(pairs_.rows(), get_state_count());
  multiply_padded(view_matrix(pairs_), view_matrix(dynamics_.compute_transposed_forms()),
                  view_matrix(densities));
  const RowMatrix first_forms = first_.compute_forms();
  double sum = entropy;
  for (Index k = 0; k < get_state_count(); ++k) {
    for (Index trial = 0; trial < first_pairs_.rows(); ++trial)
      densities(trials_[trial], k) = first_pairs_.row(trial).dot(first_forms.row(k));
    const RowMatrix& potentials = get_potentials(k);
    for (Index t = 0; t < densities.rows(); ++t) {
      sum += get_marginals()(t, k) *
             (densities(t, k) +
              compute_expected_potential(&potentials(t, 0), &path_.moments(t, 0), path_.dim));
    }
  }
  return sum;
}

void SwitchingProcess::converge_latents() {
  mix_potentials();
  const double entropy = smooth_latents();
  if (is_conjugate()) return;
  double bound = compute_latent_bound(entropy);
  for (int iteration = 0; iteration < kMaxPosteriorIterations; ++iteration) {
    host_.throw_if_cancelled();
    const RowMatrix previous = potentials_;
    mix_potentials();
    limit_precision_growth(potentials_, previous, path_.dim);
    const double before = bound;
    for (int attempt = 0;; ++attempt) {
      bound = evaluate_attempt(attempt, [this] {
        return validate_bound(compute_latent_bound(smooth_latents()), get_family());
      });
      if (bound >= before - kRelativeTolerance * std::abs(before) || attempt == kMaxDampedAttempts)
        break;
      damp_step(potentials_, previous, attempt);
    }
    if (std::abs(bound - before) < kRelativeTolerance * std::abs(bound)) return;
  }
}

// The filter scores each state with its own latents. Its marginals therefore avoid the local optima
// that one set of latents for all states would lead to.
void SwitchingProcess::initialize_posterior() {
  refresh_potentials();
  if (std::exchange(initialized_, true)) return;
  const Index state_count = get_state_count();
  states_.marginals.leftCols(state_count).setConstant(1 / static_cast<double>(state_count));
  if (!is_conjugate() && observations_.size() == 1) converge_latents();
  if (state_count == 1) return;
  SwitchingPath filtered;
  run_filter(&filtered);
  states_.marginals = std::move(filtered.marginals);
  if (is_conjugate()) return;
  // Potentials from the latents under other marginals can be far from the data, and overshoot.
  for (const auto& observation : observations_) observation->initialize_potentials();
  converge_latents();
}

double SwitchingProcess::update_posterior() {
  initialize_posterior();
  const RowMatrix previous_marginals =
      is_conjugate() ? RowMatrix() : std::exchange(mixing_marginals_, get_marginals());
  if (is_conjugate() || !objective_ || checkpoint_) {
    mix_potentials();
    const double entropy = smooth_latents();
    return entropy + smooth_states();
  }
  // The latents take a Newton step, which can overshoot.
  const RowMatrix accepted = potentials_;
  const double previous_objective = *objective_;
  mix_potentials();
  for (int attempt = 0;; ++attempt) {
    const double bound = evaluate_attempt(attempt, [this] {
      const double entropy = smooth_latents();
      return validate_bound(entropy + smooth_states(), get_family());
    });
    if (bound + compute_total_log_prior() >=
            previous_objective - kRelativeRounding * std::abs(bound) ||
        attempt == kMaxDampedAttempts)
      return bound;
    if (attempt + 1 == kMaxDampedAttempts) mixing_marginals_ = previous_marginals;
    states_.marginals = mixing_marginals_;
    damp_step(potentials_, accepted, attempt);
  }
}

double SwitchingProcess::converge_posterior() {
  checkpoint_.reset();
  if (!is_conjugate()) path_.allocate_lagged();
  double bound = 0;
  for (int iteration = 0; iteration < kMaxPosteriorIterations; ++iteration) {
    host_.throw_if_cancelled();
    const double before = std::exchange(bound, update_posterior());
    objective_ = bound + compute_total_log_prior();
    if (iteration > 0 && bound - before < kRelativeTolerance * std::abs(bound)) break;
  }
  return bound;
}

double SwitchingProcess::compute_posterior(PosteriorUse use) {
  if (use == PosteriorUse::kLineSearch) throw Error("a model with several states has no gradient");
  if (use == PosteriorUse::kFinal) {
    if (!final_bound_) final_bound_ = converge_posterior();
    return *final_bound_;
  }
  final_bound_.reset();
  path_.lagged.resize(0, 0);
  if (checkpoint_ && objective_ > checkpoint_->objective) checkpoint_.reset();
  const double bound = update_posterior();
  objective_ = bound + compute_total_log_prior();
  return bound;
}

void SwitchingProcess::condition_on_marginals(RowMatrix marginals) {
  refresh_potentials();
  states_.marginals = std::move(marginals);
  states_.counts = estimate_counts(get_marginals(), get_state_count(), trials_);
  initialized_ = true;
  converge_latents();
  update_positions();
}

Vector SwitchingProcess::get_step_weights(Index index) const {
  return observations_.size() > 1 ? Vector(get_marginals().col(index)) : Vector();
}

void SwitchingProcess::update_parameters() {
  final_bound_.reset();
  transitions_->update_parameters(states_);
  RowMatrix sums = make_padded_matrix(get_state_count(), dynamics_.get_pair_count());
  const auto add_block = [&](RowMatrix& partial, Index first, Index count) {
    add_transposed_product(view_rows(get_marginals(), first, count),
                           view_rows(pairs_, first, count), view_matrix(partial));
  };
  for (const RowMatrix& partial :
       for_each_step_block(host_, pairs_.rows(), sums.size(), sums, add_block))
    sums += partial;
  dynamics_.update_parameters(sums);
  first_.update_parameters(first_pairs_.colwise().sum().replicate(get_state_count(), 1));
}

double SwitchingProcess::compute_log_prior() const { return transitions_->compute_log_prior(); }

void SwitchingProcess::append_coordinates(std::vector<double>& values) const {
  transitions_->append_coordinates(values);
  dynamics_.append_coordinates(values);
}

void SwitchingProcess::read_coordinates(std::span<const double>& values) {
  final_bound_.reset();
  if (checkpoint_ && objective_ <= checkpoint_->objective) {
    states_.marginals = std::move(checkpoint_->marginals);
    path_.moments = std::move(checkpoint_->moments);
    objective_.reset();
    checkpoint_.reset();
  } else if (objective_) {
    checkpoint_ = {*objective_, get_marginals(), path_.moments};
  }
  transitions_->read_coordinates(values);
  dynamics_.read_coordinates(values);
}

void SwitchingProcess::smooth_over_draws(SwitchingPath states) {
  const Index step_count = path_.moments.rows();
  path_.allocate_lagged();
  objective_.reset();
  final_bound_.reset();
  const std::vector<RowMatrix> separate = compute_separate_potentials();
  LatentMoments mixture = path_;
  double draw_count = 0;
  for (const std::vector<Index>& draw : states.draws) {
    host_.throw_if_cancelled();
    states_.marginals.setZero();
    for (Index t = 0; t < step_count; ++t) states_.marginals(t, draw[t]) = 1;
    if (separate.empty()) mix_potentials();
    for (Index t = 0; !separate.empty() && t < step_count; ++t)
      potentials_.row(t) = separate[draw[t]].row(t);
    smooth_latents(false);
    mixture.mix_moments(path_, 1 / ++draw_count, trials_);
  }
  path_ = std::move(mixture);
  states_.marginals = std::move(states.marginals);
}

double SwitchingProcess::compute_filter_likelihood(SwitchingPath* states) {
  if (is_conjugate()) return run_filter(states);
  const double bound = compute_posterior(PosteriorUse::kFinal);
  // Far from their linearization, Gaussian potentials can exceed the true log-density. The bound is
  // at least about that of the most probable states, so its error is at most their entropy.
  SwitchingPath unused;
  SwitchingPath& filtered = states != nullptr ? *states : unused;
  const double estimate = run_filter(&filtered);
  const auto probabilities =
      filtered.marginals.leftCols(get_state_count()).array().max(1e-300).min(1);
  const double upper_limit = bound - (probabilities * probabilities.log()).sum();
  return validate_bound(std::clamp(estimate, bound, upper_limit) +
                            estimate_bound_gap(observations_, path_, &get_marginals()),
                        get_family());
}

LikelihoodEstimate SwitchingProcess::estimate_log_likelihood() {
  // Potentials that depend on a posterior are found anew, so that only the parameters matter.
  LikelihoodEstimate estimate{
      is_conjugate() ? run_filter(nullptr)
                     : SwitchingProcess(*data_, get_system()).compute_filter_likelihood(),
      {},
      "second-order pseudo-Bayes"};
  if (objective_) estimate.bound = compute_posterior(PosteriorUse::kFinal);
  return estimate;
}

double SwitchingProcess::compute_conditional_log_likelihood() const {
  const LatentMoments means = path_.extract_means();
  double sum = 0;
  for (Index t = 0; t < means.moments.rows(); ++t) {
    for (Index k = 0; k < get_state_count(); ++k) {
      sum += get_marginals()(t, k) *
             compute_expected_potential(&get_potentials(k)(t, 0), &means.moments(t, 0), means.dim);
    }
  }
  return sum;
}

RowMatrix SwitchingProcess::compute_expected_values(const SwitchingSystem& system) const {
  const auto predict_state = [&](Index state) {
    return get_observation(0)
        .create_with(system.states[state].observation)
        ->compute_expected_values(path_);
  };
  RowMatrix means = predict_state(0);
  if (system.shares_emissions()) return means;
  means = get_marginals().col(0).asDiagonal() * means;
  for (Index k = 1; k < get_state_count(); ++k)
    means += get_marginals().col(k).asDiagonal() * predict_state(k);
  return means;
}

}  // namespace latdim::components
