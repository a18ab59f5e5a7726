#pragma once

// Smoothing, imputation and forecasting in the time domain. The latents follow the autoregression
// that has their autocovariances, and each channel's noise the AR(1) process that has its own.

#include "spectral_fa/parameters.hpp"

namespace latdim::spectral_fa {

/// Each matrix has a row for every step.
struct TrialPosterior {
  Matrix latent_means;
  Matrix latent_covariances;  ///< dim x dim columns, or none unless they were requested.
  Matrix channel_means;       ///< The values themselves where they were observed.
  Matrix channel_variances;
};

class Predictor {
 public:
  explicit Predictor(const Parameters& parameters);

  /// `values` is steps x channels, centred, with NaN for a gap. Trailing rows of NaN are forecast.
  [[nodiscard]] TrialPosterior smooth_trial(const Matrix& values, bool keeps_covariances) const;

 private:
  struct FilterStep;
  struct CovarianceUpdate;

  [[nodiscard]] std::vector<FilterStep> filter_trial(const Matrix& values) const;
  void fill_channel(const Matrix& values, Index channel, TrialPosterior& posterior) const;

  Matrix loadings_;
  Vector noise_variances_;
  Vector noise_correlations_;
  // Of the state [x(t), x(t - 1), ...].
  Matrix transition_;
  Matrix state_noise_;
  Matrix stationary_covariance_;
};

}  // namespace latdim::spectral_fa
