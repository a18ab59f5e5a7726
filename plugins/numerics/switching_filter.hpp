#pragma once

// The second-order generalised pseudo-Bayes (GPB2) filter for a switching linear system. It filters
// every pair of successive states, then merges pairs with the same current state.

#include <span>

#include "numerics/gaussian_chain.hpp"
#include "numerics/hidden_markov.hpp"

namespace latdim::numerics {

struct SwitchingChain {
  MarkovChain states;
  std::vector<GaussianChain> chains;  ///< chains[k] generates x(t) if the state at step t is k.
  /// One matrix per state and one row per step: the coefficients of the observation's log-density
  /// on the pairwise products of [x; 1].
  std::vector<const RowMatrix*> log_potentials;
  const RowMatrix& inputs;  ///< Row t drives the state at step t + 1.
};

struct SwitchingPath {
  RowMatrix marginals;  ///< A padded matrix.
  std::vector<Index> viterbi_path;
  /// The caller resizes this to the number of paths to sample.
  std::vector<std::vector<Index>> draws;
  std::uint64_t seed = 0;
};

/// Returns the log-likelihood, which is exact for one state. A non-null `path` is filled from the
/// filter's backward transition probabilities.
double run_gpb2_filter(const kit::Host& host, const TrialOffsets& trials,
                       const SwitchingChain& chain, SwitchingPath* path = nullptr);

}  // namespace latdim::numerics
