#pragma once

#include "components/latent/hmm/hmm_em.hpp"
#include "components/latent/switching/hmm_initializer.hpp"

namespace latdim::components {

/// The distribution of each state's observations.
struct EmissionKind {
  const ObservationFamily* family = nullptr;
  bool has_full_noise = false;
};

/// Hidden Markov fits that are ready to run, with any number of states. The states are first found
/// in the leading principal components, by clustering them or by splitting Gaussian states.
class HmmStarts {
 public:
  HmmStarts(const HmmRecording& recording, const MarkovPrior& prior, bool is_recurrent);

  /// Starts 0 and 1 do not depend on `seed`.
  [[nodiscard]] HmmEm create_start(const EmissionKind& kind, Index states, std::size_t index,
                                   std::uint64_t seed) const;
  /// From the marginals of a fit with `source_state_count` states.
  [[nodiscard]] HmmEm create_from_marginals(const EmissionKind& kind, RowMatrix marginals,
                                            Index source_state_count, Index states) const;
  /// From `system`, in working units. Unless `explore`, a nested system keeps its likelihood.
  [[nodiscard]] HmmEm adapt_system(const EmissionKind& kind, Index states, HmmSystem system,
                                   bool explore) const;

 private:
  [[nodiscard]] const HmmInitializer& get_initializer() const;
  [[nodiscard]] HmmEm create_em(const EmissionKind& kind, HmmSystem system, bool explore) const;
  [[nodiscard]] HmmEm fit_to_marginals(const EmissionKind& kind, RowMatrix marginals,
                                       Index states) const;
  [[nodiscard]] HmmEm remove_weakest_state(const EmissionKind& kind, HmmEm em) const;

  const HmmRecording* recording_;
  MarkovPrior prior_;
  bool is_recurrent_;
  RowMatrix scores_;  ///< The principal components, in units of the noise between successive steps.
  Lazy<HmmInitializer> initializer_;
};

/// The `noise_gain` of a state that adds `parameter_count` parameters. A spare state also chooses
/// which steps to take, so it gains more than its parameters alone would.
Json describe_state_gain(Index parameter_count);

}  // namespace latdim::components
