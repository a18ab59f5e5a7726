#pragma once

// Deterministic initialization of an HMM. Each new state comes from the split with the highest
// score.

#include "components/latent/switching/hmm_fit.hpp"

namespace latdim::components {

/// Segments from throughout a recording, as trials of their own.
struct StepSample {
  TrialOffsets trials{0};
  std::vector<Index> steps;
};

/// Returns nothing if the recording is short enough to use in full.
std::optional<StepSample> sample_steps(const TrialOffsets& trials);

/// The fit with `states` states, by splitting states or removing the least useful. Its posterior is
/// current.
HmmFit resize_hmm(HmmFit fit, Index states);

/// Starting points for any number of states on one data set. Each size grows from a smaller one,
/// which is cached, so the result does not depend on the order of the calls.
class HmmInitializer {
 public:
  /// `single` has one state, with any parameters.
  HmmInitializer(HmmData signals, const SwitchingRegressions& single, MarkovPrior prior);

  /// Start 0 splits states, start 1 prunes a larger fit, and the others assign random segments to
  /// states. Its posterior is current.
  [[nodiscard]] HmmFit create_start(Index states, std::size_t index, std::uint64_t seed) const;
  /// The same, from another fit's marginals.
  [[nodiscard]] HmmFit create_from_marginals(RowMatrix marginals, Index source_state_count,
                                             Index states) const;
  /// Start number 0, on no more than a sample of the steps.
  [[nodiscard]] HmmFit fit_on_sample(Index states) const;

 private:
  [[nodiscard]] const HmmData& get_sample() const { return sample_ ? *sample_ : signals_; }
  [[nodiscard]] const HmmParameters& get_grown_parameters(Index states) const;
  [[nodiscard]] HmmParameters replicate_state(Index states) const;

  HmmData signals_;
  std::optional<HmmData> sample_;  ///< Of a long recording.
  MarkovPrior prior_;
  MarkovPrior sample_prior_;
  SwitchingRegressions single_;
  std::vector<Lazy<HmmParameters>> cached_sizes_;
};

}  // namespace latdim::components
