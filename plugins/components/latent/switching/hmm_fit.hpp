#pragma once

// A hidden Markov model whose emissions are regressions on observed signals. It is a complete
// model, and on smoothed latents it initializes the states of the switching models.

#include "components/latent/switching/switching_regressions.hpp"
#include "components/transition/markov.hpp"

namespace latdim::components {

struct HmmData {
  kit::Host host;
  TrialOffsets trials;
  RowMatrix
      values;  ///< Each relation's [targets, regressors] in turn, or zeros where it is absent.

  [[nodiscard]] Index get_step_count() const { return values.rows(); }
  void write_step_pairs(const SwitchingRegressions& regimes, Index first, PaddedView pairs) const;
};

struct HmmParameters {
  SwitchingRegressions regimes;
  MarkovChain chain;

  [[nodiscard]] HmmParameters select_states(const std::vector<Index>& indices) const {
    return {regimes.select_states(indices), select_chain_states(chain, indices)};
  }
};

class HmmFit {
 public:
  HmmFit(const HmmData& signals, HmmParameters model, MarkovPrior prior,
         std::optional<MarkovPosterior> given = {});

  /// Returns the log-likelihood.
  double run_e_step();
  /// From `posterior`, which the caller may have set.
  void update_parameters();
  /// Stops when a step gains less than `tolerance` nats. Returns the last objective, and leaves
  /// `posterior` current.
  double run_em(int max_steps, double tolerance);
  [[nodiscard]] double compute_log_prior() const;

  /// Each state's weighted sums of the pairs.
  [[nodiscard]] RowMatrix compute_sums() const;
  [[nodiscard]] MarkovPosterior::PotentialWriter make_potential_writer() const;
  [[nodiscard]] std::vector<Index> compute_viterbi_path() const;
  [[nodiscard]] const HmmData& get_data() const { return *signals_; }
  [[nodiscard]] Index get_state_count() const { return model.regimes.get_state_count(); }

  HmmParameters model;
  MarkovPrior prior;
  MarkovPosterior posterior;

 private:
  const HmmData* signals_;
};

/// One M-step from these marginals. States with too few steps keep their parameters from `model`.
HmmFit fit_to_marginals(const HmmData& signals, const HmmParameters& model,
                        const MarkovPrior& prior, RowMatrix marginals);

}  // namespace latdim::components
