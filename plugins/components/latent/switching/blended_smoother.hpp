#pragma once

// The Gaussian factor of a switching model's posterior: the latents under dynamics that are blended
// by the marginals of the states.

#include "components/base/latent_moments.hpp"

namespace latdim::components {

/// The matrices are padded. Forms have a row for each state, and the others a row for each step.
struct BlendedDynamics {
  const kit::Host& host;
  const TrialOffsets& trials;
  const RowMatrix& inputs;
  const RowMatrix& marginals;
  RowMatrix transition_forms;  ///< On the pairs of [x(t); x(t-1); 1; u(t-1)].
  RowMatrix first_forms;       ///< On the pairs of [x(1); 1].
  const RowMatrix& potentials;
};

struct BlendedPosterior {
  LatentMoments& path;
  RowMatrix& pairs;        ///< The expected pairs of each transition. A trial's first row is kept.
  RowMatrix& first_pairs;  ///< A row for each trial.
};

inline constexpr Index kInitialChunkMargin = 32;

/// Fills `posterior`, and returns the entropy of the latents. A long trial is smoothed in chunks
/// that overlap by `margin` steps, which grows until adjacent chunks agree where they meet.
double smooth_blended_dynamics(const BlendedDynamics& dynamics, const BlendedPosterior& posterior,
                               Index& margin);

}  // namespace latdim::components
