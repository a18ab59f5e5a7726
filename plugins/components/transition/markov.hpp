#pragma once

// The chain of states that every switching model has: its prior, count, JSON and summaries.

#include "components/base/common.hpp"
#include "components/transition/transition_model.hpp"
#include "latdim/array.hpp"
#include "latdim/kit/view.hpp"
#include "numerics/hidden_markov.hpp"

namespace latdim::components {

inline constexpr Index kMaxStates = 200;
/// Switching fits have no quasi-Newton steps and converge slowly, so their tolerance is this many
/// times larger.
inline constexpr double kSwitchingTolerance = 5;

/// The feasible range of the number of states.
Json get_state_range(const kit::View& view);

/// Dirichlet priors, as counts that are added to those of the data. Every transition has a small
/// one, so that none becomes impossible on new data.
struct MarkovPrior {
  double stickiness = 0;            ///< Added to each state's count of staying.
  bool uniform_first = false;       ///< The first state is not fitted.
  double max_exit_probability = 1;  ///< No state is left with a higher probability.

  /// The prior that has the same relative strength on a fraction of the steps.
  [[nodiscard]] MarkovPrior scale_to_fraction(double fraction) const {
    return {fraction * stickiness, uniform_first, max_exit_probability};
  }
  /// The count that the prior adds to each transition.
  [[nodiscard]] Matrix get_transition_counts(Index states) const;
  [[nodiscard]] MarkovChain estimate_chain(const MarkovCounts& counts) const;
  [[nodiscard]] MarkovChain limit_exit_probabilities(MarkovChain chain) const;
  [[nodiscard]] double compute_log_density(const MarkovChain& chain) const;
  [[nodiscard]] Index count_parameters(Index states, Index trials) const;
};

/// Transitions that do not depend on time, under `prior`. They are sticky if it is.
std::unique_ptr<TransitionModel> create_dirichlet_transitions(MarkovChain chain,
                                                              const MarkovPrior& prior);

/// The number of transition probabilities that are not free parameters, because their transitions
/// never occur.
Index count_unused_transitions(const MarkovCounts& counts);

Json describe_stickiness_option();

/// Expected counts under the approximation that the steps' states are independent.
MarkovCounts estimate_counts(const RowMatrix& marginals, Index states, const TrialOffsets& trials);

/// The chain on these states, which may repeat. Repeats split the probability of entering their
/// state, and keep its self-transition probability.
MarkovChain select_chain_states(const MarkovChain& chain, const std::vector<Index>& indices);

/// The indices from 0 to `states` - 1, padded with zeros to `target_count` entries.
std::vector<Index> pad_state_indices(Index states, Index target_count);

/// The Fisher log-volume of the transitions, less the logarithm of the number of permutations of
/// the states.
double compute_transition_log_volume(Index states);

void append_chain(const MarkovChain& chain, std::vector<double>& values);
void read_chain(std::span<const double>& values, MarkovChain& chain);
Matrix read_transitions(const Json& params, const std::string& name, Index states);
/// The keys `initial_probs` and `transition_matrix`, and those of any recurrence.
MarkovChain read_chain_json(const Json& params, Index states, Index position_size);
Json write_chain_json(const MarkovChain& chain);

/// The transition matrix, averaged over the positions that were visited if `chain` is recurrent.
Matrix compute_mean_transitions(const MarkovChain& chain, const MarkovCounts& counts);

/// Each state's fraction of the steps.
Vector compute_occupancy(const RowMatrix& marginals, Index states);
/// The states, from the most used to the least.
std::vector<Index> sort_by_occupancy(const Vector& occupancy);

/// The lengths of a path's runs in one state.
struct DwellTimes {
  DwellTimes(const std::vector<Index>& path, const TrialOffsets& trials, Index states);

  double median = 0;
  Vector medians;  ///< By state. NaN for one that the path never enters.
  Vector counts;
};

/// A table with a row for each state: its index, usage, number of runs and median duration, and
/// then the model's own columns. Durations are in seconds where the time step is known.
void add_state_table(Answer& answer, const kit::View& view, const Vector& usage,
                     const DwellTimes& dwell_times, const std::vector<std::string>& names,
                     const Matrix& columns);

/// Adds `state_path` and `state_marginals`.
void add_state_arrays(Answer& answer, const std::vector<Index>& path, const RowMatrix& marginals,
                      Index states);
Array make_path_array(const std::vector<Index>& path);

}  // namespace latdim::components
