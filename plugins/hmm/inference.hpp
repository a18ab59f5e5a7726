#pragma once

// What a hidden Markov model predicts and simulates. Every `system` is in the data's units.

#include "components/latent/hmm/hmm_system.hpp"

namespace latdim::hmm {

/// Each entry's mean given the state's `marginals`. For real values, a missing entry is also
/// conditioned on the other entries of its step.
struct ExpectedValues {
  ExpectedValues(const components::HmmSystem& system, const kit::View& view,
                 const numerics::RowMatrix& marginals);

  numerics::RowMatrix means;
  numerics::RowMatrix imputed;  ///< The data, with `means` in its gaps.
};

/// Adds `forecast` with its interval, if `request` asks for one.
void add_forecast(Answer& answer, const components::HmmSystem& system, const kit::View& view,
                  const numerics::RowMatrix& marginals, const numerics::RowMatrix& imputed,
                  const Json& request);

Answer simulate_system(const components::HmmSystem& system, const kit::View& view,
                       std::uint64_t seed);

}  // namespace latdim::hmm
