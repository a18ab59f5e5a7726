#pragma once

// Fits and scores the band model on the recording itself, with nothing clipped or rescaled.

#include "spectral_fa/band_decomposition.hpp"
#include "spectral_fa/band_model.hpp"

namespace latdim::spectral_fa {

/// Maximises the likelihood over the latent and private variances, with the loadings fixed.
BandModel fit_variances(const Recording& recording, const OrthonormalBands& data, Matrix loadings);

/// Maximises the likelihood over all parameters, from `model`.
BandModel fit_loadings(const Recording& recording, const OrthonormalBands& data, BandModel model);

/// `model` with `count` weak signals along the leading directions of its residuals.
BandModel append_signals(const OrthonormalBands& data, const BandModel& model, Index count);

/// In the units of the view, after any square root.
double score_recording(const Recording& recording, const OrthonormalBands& data,
                       const BandModel& model);

/// Steps x dim: the posterior means of the latents.
Matrix smooth_latents(const OrthonormalBands& data, const BandModel& model);

}  // namespace latdim::spectral_fa
