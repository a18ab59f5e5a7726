#pragma once

// Estimates of the log-likelihood minus its variational bound. With f the log-density of the
// observations minus their potentials, that difference is log E exp(f - E f) under the posterior.
// Both estimates need moments that include the lag-one covariances.

#include "components/observation/entrywise_model.hpp"

namespace latdim::components {

/// A deterministic estimate from each model's BoundCorrection. Third derivatives contribute half
/// the variance of the cubic part of f, summed exactly over all pairs of steps. With several
/// models, `marginals` has a column of step weights for each.
double estimate_bound_gap(const ObservationModels& observations, const LatentMoments& moments,
                          const RowMatrix* marginals = nullptr);

struct MonteCarloEstimate {
  double value = 0;
  double standard_error = 0;
};

/// Importance sampling from the posterior, with resampling along each trial. `potentials` gave
/// `moments`, and `observation` has been evaluated at them. The error is from independent repeats.
MonteCarloEstimate sample_bound_gap(const EntrywiseModel& observation, const LatentMoments& moments,
                                    const RowMatrix& potentials, Index particle_count,
                                    std::uint64_t seed);

}  // namespace latdim::components
