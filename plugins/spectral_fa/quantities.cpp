#include "spectral_fa/quantities.hpp"

#include "spectral_fa/residual_test.hpp"

namespace latdim::spectral_fa {

double sum_signal_gains(const Analysis& analysis, Index dim) {
  const Detection& detection = analysis.detection;
  double sum = 0;
  for (Index k = 0; k < std::min(dim, std::ssize(detection.test_gains)); ++k) {
    if (k < analysis.count.dim || k == detection.get_dim()) sum += detection.test_gains[k];
  }
  return sum;
}

double sum_gain_thresholds(const Analysis& analysis, Index dim) {
  const std::vector<double>& thresholds = analysis.detection.test_thresholds;
  double sum = 0;
  for (Index k = 0; k < dim; ++k) {
    sum += k < std::ssize(thresholds)
               ? thresholds[k]
               : compute_gain_threshold(static_cast<double>(analysis.recording.get_step_count()),
                                        analysis.recording.get_channel_count(),
                                        analysis.data.layout.get_band_count(), k);
  }
  return sum;
}

double compute_output_log_determinant(const Analysis& analysis, const BandModel& model) {
  const Vector weights = compute_band_weights(analysis.data.bands);
  const BandModel pooled{model.loadings,
                         {model.average_latent_covariance(weights)},
                         multiply(model.private_variances, weights)};
  return BandPosterior(pooled, 0).log_determinant + pooled.private_variances.array().log().sum() +
         2 * analysis.recording.get_scales().array().log().sum();
}

}  // namespace latdim::spectral_fa
