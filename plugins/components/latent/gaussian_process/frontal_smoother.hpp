#pragma once

// The posterior of Gaussian-process latents under Gaussian potentials. The precision of the basis
// weights is factored by the frontal method: each block of steps adds its terms and eliminates the
// weights that end in it. A backward pass then gives the covariances of the weights that overlap.

#include "components/latent/gaussian_process/kernel_basis.hpp"
#include "latdim/kit/host.hpp"

namespace latdim::components {

/// What an E-step gives about the prior, summed over trials.
struct KernelStatistics {
  /// The logarithm of the prior expectation of the exponentiated potentials.
  double log_normalizer = 0;
  Vector gradient;  ///< Its derivative in the logarithm of each time scale.
};

/// Trials of one length whose potentials have the same precisions. Both matrices are padded.
struct TrialBatch {
  TrialBatch(Index dim, Index length, Index trial_count)
      : trial_count(trial_count),
        matrices(make_padded_matrix(count_pairs(dim), length)),
        vectors(make_padded_matrix(dim * length, trial_count)) {}

  Index trial_count;
  /// A symmetric matrix for each step: a row for each pair of latents, and a column for each step.
  RowMatrix matrices;
  /// A vector for each step of each trial: row `latent * length + step`, and a column for each
  /// trial.
  RowMatrix vectors;
};

/// Replaces the precisions and information vectors in `batch` by posterior covariances and means.
KernelStatistics run_frontal_smoother(const kit::Host& host, const KernelBasis& basis,
                                      TrialBatch& batch);

}  // namespace latdim::components
