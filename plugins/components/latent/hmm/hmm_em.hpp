#pragma once

#include "components/latent/hmm/state_emissions.hpp"

namespace latdim::components {

/// Exact EM for a hidden Markov model. Its first three members are those that the plugin kit asks
/// of a fit. Parameters are in working units, and likelihoods in the data's.
class HmmEm {
 public:
  HmmEm(const HmmRecording& recording, const HmmSystem& system, const MarkovPrior& prior);

  double step();
  [[nodiscard]] std::vector<double> vector() const;
  void set_vector(std::span<const double> values);

  /// These three run the E-step, unless the parameters are those of the last one.
  double compute_log_likelihood();
  double compute_objective();
  const MarkovPosterior& compute_posterior();

  /// Stops when a step gains less than `tolerance` nats. Returns the last objective.
  double run_em(int max_steps, double tolerance);
  /// Repeats the M-step `step_count` times with these marginals.
  void fit_to_marginals(RowMatrix marginals, int step_count);

  [[nodiscard]] HmmSystem get_system() const;
  [[nodiscard]] const HmmRecording& get_recording() const { return *recording_; }
  std::vector<Index> compute_viterbi_path();
  /// log p(y | the states), averaged over the posterior.
  double compute_conditional_log_likelihood();

 private:
  void update_parameters();
  /// Each state's log-density at each step, with the potentials of the transitions if asked.
  RowMatrix compute_log_potentials(bool includes_transitions);

  const HmmRecording* recording_;
  const ObservationFamily* family_;
  std::unique_ptr<TransitionModel> transitions_;
  std::unique_ptr<StateEmissions> emissions_;
  MarkovPosterior posterior_;
  double common_log_likelihood_ = 0;      ///< The part that no state affects.
  std::optional<double> log_likelihood_;  ///< Set while `posterior_` is current.
};

}  // namespace latdim::components
