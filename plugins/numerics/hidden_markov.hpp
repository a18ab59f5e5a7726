#pragma once

// Inference in a hidden Markov model. `log_potentials` is a padded matrix of observation
// log-densities, with one row per step and one column per state.

#include <functional>

#include "numerics/padded_matrix.hpp"
#include "numerics/random.hpp"
#include "numerics/step_blocks.hpp"

namespace latdim::numerics {

/// A recurrent chain raises the entries of its transition matrix to at least this.
inline constexpr double kMinRecurrentProbability = 1e-27;

struct MarkovChain {
  Vector first;
  Matrix transitions;  ///< Entry (i, j) is the probability of state j after state i.
  /// Empty unless the chain is recurrent. The probability of entering state j is then multiplied by
  /// exp(row j . [previous position; 1]), and the probabilities are normalized again.
  Matrix recurrence{};

  [[nodiscard]] Index get_state_count() const { return first.size(); }
  [[nodiscard]] bool is_recurrent() const { return recurrence.cols() > 1; }
  /// The distribution of the state that follows state `from`. A recurrent chain reads the previous
  /// `position`, and approximately averages over its `covariance` unless that is null.
  [[nodiscard]] Vector compute_next_probabilities(Index from, const double* position,
                                                  const double* covariance = nullptr) const;
};

/// Expected counts of the initial states and the transitions.
struct MarkovCounts {
  Vector first;
  Matrix transitions;
};

class MarkovPosterior {
 public:
  MarkovPosterior(Index steps, Index states);

  /// Writes the log-potentials from step `first` onwards. Must be thread-safe.
  using PotentialWriter = std::function<void(Index first, PaddedView log_potentials)>;

  /// Runs the forward and backward recursions in parallel. Returns the log-likelihood. If `fill` is
  /// empty, the current contents of `log_potentials` are used.
  double run_forward_backward(const kit::Host& host, const TrialOffsets& trials,
                              const MarkovChain& chain, const PotentialWriter& fill = {});
  /// Samples a posterior state path by forward filtering and backward sampling.
  std::vector<Index> draw_posterior_path(const kit::Host& host, const TrialOffsets& trials,
                                         const MarkovChain& chain, const PotentialWriter& fill,
                                         RandomStream& random);

  RowMatrix log_potentials;  ///< Overwritten by smoothing and by sampling.
  RowMatrix marginals;
  MarkovCounts counts;

 private:
  double exponentiate_potentials(const kit::Host& host, const MarkovChain& chain,
                                 const PotentialWriter& fill);
};

/// Returns the most probable state path.
std::vector<Index> compute_viterbi_path(const TrialOffsets& trials, const MarkovChain& chain,
                                        const RowMatrix& log_potentials);

/// Samples a state path from the prior `chain`.
std::vector<Index> draw_path(const TrialOffsets& trials, const MarkovChain& chain,
                             RandomStream& random);

}  // namespace latdim::numerics
