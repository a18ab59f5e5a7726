#pragma once

#include "components/latent/hmm/hmm_system.hpp"

namespace latdim::components {

/// Advances a hidden Markov model by single steps, in the data's units. A `history` holds the
/// positions of the previous steps, latest first.
class HmmSampler {
 public:
  explicit HmmSampler(const HmmSystem& system);

  /// A history in which every step has the observation `values`.
  [[nodiscard]] Vector create_history(const Vector& values) const;
  void push_observation(const Vector& values, Vector& history) const;

  [[nodiscard]] Vector compute_predictor(Index state, const Vector& inputs,
                                         const Vector& history) const;
  [[nodiscard]] Vector compute_mean(const Vector& predictor) const;
  Vector draw_observation(Index state, const Vector& predictor, RandomStream& random);
  Index draw_next_state(Index state, const Vector& history, RandomStream& random) const;

 private:
  const HmmSystem* system_;
  ObservationModels models_;
};

}  // namespace latdim::components
