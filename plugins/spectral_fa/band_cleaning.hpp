#pragma once

// The steps of a fit that need the rows of a band, and not only their moments.

#include "spectral_fa/band_model.hpp"

namespace latdim::spectral_fa {

/// Rows x dim: the posterior means of the latents, given each row's observed entries.
Matrix compute_latent_means(const Band& band, const BandModel& model, Index index);

/// Sets the missing entries to their posterior means, and the moments to their expectations.
void impute_gaps(Band& band, const BandModel& model, Index index);

/// The log-likelihood of the observed entries.
double compute_observed_log_likelihood(Band band, const BandModel& model, Index index);

/// Sets the rows to the model's fit plus the clipped residuals of `unclipped_rows`, divided by each
/// row's residual scale, and imputes the gaps. `centers_rows` subtracts the mean that this leaves.
/// Returns the variance of the rows' squared scales.
double clean_band(Band& band, const Eigen::MatrixXf& unclipped_rows, const BandModel& model,
                  Index index, bool centers_rows);

inline constexpr int kIterationsPerImputation = 3;

/// How often to alternate imputation and EM so that the channel with the most gaps converges.
int count_imputation_rounds(double max_missing_share);

}  // namespace latdim::spectral_fa
