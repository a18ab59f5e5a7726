#pragma once

// The E-step of Gaussian-process latents over all trials.

#include "components/latent/gaussian_process/frontal_smoother.hpp"
#include "components/observation/observation_model.hpp"

namespace latdim::components {

/// Trials that share one factorisation.
struct TrialGroup {
  Index length = 0;
  std::vector<Index> first_steps;
};
using TrialGroups = std::vector<TrialGroup>;

/// Groups the trials of equal length for which `is_time_invariant(first_step, length)` holds. Each
/// other trial is a group of its own.
TrialGroups group_trials(const TrialOffsets& trials,
                         const std::function<bool(Index, Index)>& is_time_invariant);

/// Fills `path` with the posterior under `potentials`, which are GaussianPotentials::coefficients.
KernelStatistics smooth_potentials(const kit::Host& host, const TrialGroups& groups,
                                   const Vector& time_scales, const RowMatrix& potentials,
                                   LatentMoments& path);

struct CollapsedKernelPosterior {
  KernelStatistics kernel;
  CollapsedStatistics statistics;
};

/// For complete Gaussian data with diagonal noise. It keeps only sums over the steps. `squares` has
/// each channel's sum of squares.
CollapsedKernelPosterior smooth_complete_data(const ObservationData& data, const Vector& squares,
                                              const TrialGroups& groups, const Vector& time_scales,
                                              const Regression& observation);

}  // namespace latdim::components
