#pragma once

// Linear dynamics chosen at each step by a discrete state. The variational posterior is a Markov
// chain over the states times a Gaussian over the latents. Every update is deterministic.

#include "components/latent/latent_process.hpp"
#include "components/latent/switching/blended_smoother.hpp"
#include "components/latent/switching/switching_regressions.hpp"
#include "components/latent/switching/switching_system.hpp"
#include "components/transition/transition_model.hpp"
#include "numerics/switching_filter.hpp"

namespace latdim::components {

/// What all switching fits to one view share.
struct SwitchingData {
  const ObservationFamily* family;
  const ObservationData* observations;
  RowMatrix state_inputs;
};

struct SwitchingConstraints {
  bool shares_emissions = true;
  MarkovPrior chain{};
  RegressionConstraints transition{};
  RegressionConstraints first{};  ///< All states have the same distribution of the first latent.
  RegressionConstraints observation{};
};

class SwitchingProcess final : public LatentProcess {
 public:
  SwitchingProcess(const SwitchingData& data, const SwitchingSystem& system,
                   const SwitchingConstraints& constraints);
  /// For inference at fixed parameters.
  SwitchingProcess(const SwitchingData& data, const SwitchingSystem& system)
      : SwitchingProcess(data, system, {system.shares_emissions()}) {}

  double compute_posterior(PosteriorUse use) override;
  LatentPosterior get_posterior() override { return {&path_}; }
  [[nodiscard]] Vector get_step_weights(Index index) const override;
  void update_parameters() override;
  LikelihoodEstimate estimate_log_likelihood() override;
  void append_coordinates(std::vector<double>& values) const override;
  void read_coordinates(std::span<const double>& values) override;

  [[nodiscard]] SwitchingSystem get_system() const;
  [[nodiscard]] const LatentMoments& get_moments() const { return path_; }
  [[nodiscard]] const RowMatrix& get_marginals() const { return states_.marginals; }
  [[nodiscard]] const MarkovCounts& get_counts() const { return states_.counts; }

  /// An E-step for the latents alone, with these marginals of the states.
  void condition_on_marginals(RowMatrix marginals);
  /// The second-order pseudo-Bayes estimate of the log-likelihood. It fills any `states` given.
  double compute_filter_likelihood(SwitchingPath* states = nullptr);
  /// Sets the posterior to the filter's marginals, and to the moments of the mixture over its drawn
  /// state sequences, including lag-one covariances.
  void smooth_over_draws(SwitchingPath states);
  /// log p(y | the smoothed means), averaged over the states.
  [[nodiscard]] double compute_conditional_log_likelihood() const;
  /// Each entry's posterior mean if the observation parameters are those of `system`.
  [[nodiscard]] RowMatrix compute_expected_values(const SwitchingSystem& system) const;

 private:
  [[nodiscard]] double compute_log_prior() const override;
  [[nodiscard]] Index get_state_count() const { return std::ssize(dynamics_.states); }
  [[nodiscard]] const ObservationModel& get_observation(Index state) const {
    return *observations_[observations_.size() == 1 ? 0 : state];
  }
  [[nodiscard]] const RowMatrix& get_potentials(Index state) const {
    return get_observation(state).get_potentials().coefficients;
  }
  [[nodiscard]] bool is_conjugate() const { return get_family().is_conjugate; }

  void refresh_potentials();
  void mix_potentials();
  /// Each state's potentials at the latents of that state alone, if they depend on the latents and
  /// the state. Potentials taken at another state's latents could exceed the true log-density.
  [[nodiscard]] std::vector<RowMatrix> compute_separate_potentials() const;
  /// Returns the entropy of the latents.
  double smooth_latents(bool updates_potentials = true);
  /// Recurrent transitions are evaluated at the posterior means of the latents.
  void update_positions();
  double smooth_states();
  /// Newton steps for the latents, with the marginals of the states fixed.
  void converge_latents();
  /// The terms of the bound that those steps increase.
  [[nodiscard]] double compute_latent_bound(double entropy) const;
  void initialize_posterior();
  /// Updates both factors of the posterior once, and returns the bound.
  double update_posterior();
  double converge_posterior();
  double run_filter(SwitchingPath* states);

  const SwitchingData* data_;
  const kit::Host& host_;
  const TrialOffsets& trials_;
  std::unique_ptr<TransitionModel> transitions_;
  SwitchingRegressions dynamics_;
  SwitchingRegressions first_;

  MarkovPosterior states_;
  LatentMoments path_;
  RowMatrix pairs_;             ///< Of [x(t); x(t-1); 1; u(t-1)], a row for each step.
  RowMatrix first_pairs_;       ///< Of [x(1); 1], a row for each trial.
  RowMatrix potentials_;        ///< The coefficients that gave `path_`.
  RowMatrix mixing_marginals_;  ///< The marginals that gave those, if the family is not conjugate.
  Index chunk_margin_ = kInitialChunkMargin;
  bool initialized_ = false;
  std::optional<double> objective_;    ///< Of the last E-step, with the log-prior.
  std::optional<double> final_bound_;  ///< Set while the posterior is converged.

  /// The posterior before an extrapolated step, which is restored if that step fails.
  struct Checkpoint {
    double objective;
    RowMatrix marginals;
    RowMatrix moments;
  };
  std::optional<Checkpoint> checkpoint_;
};

}  // namespace latdim::components
