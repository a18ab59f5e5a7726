#pragma once

// Adds signals one at a time, for as long as the residuals share a significant one.

#include <vector>

#include "spectral_fa/recording.hpp"

namespace latdim::spectral_fa {

struct Detection {
  /// Channels x detected dimensions, in descending order of signal-to-noise ratio.
  Matrix loadings;
  /// For each of them, the signal variance along its direction over the noise variance.
  Vector signal_to_noise;

  /// The gain and the threshold of each test. Only the last can have failed.
  std::vector<double> test_gains;
  std::vector<double> test_thresholds;
  /// The gain of the last test before its variance correction.
  double last_uncorrected_gain = 0;
  /// No further dimension was tested, because none could be identified.
  bool is_saturated = false;
  /// The share of entries that were isolated spikes.
  double spike_share = 0;
  /// The squared coefficient of variation of a noise variance that all channels share.
  double volatility = 0;

  [[nodiscard]] Index get_dim() const { return loadings.cols(); }
  /// The last test was significant: the search was saturated, or had reached negligible dimensions.
  [[nodiscard]] bool has_untested_dims() const {
    return test_gains.empty() || test_gains.back() > test_thresholds.back();
  }
};

Detection detect_signals(const Recording& recording, bool is_time_series,
                         bool is_average_referenced);

/// The principal directions of a noise-free mixture of `rank` sources.
Detection detect_exact_signals(const Recording& recording, Index rank);

}  // namespace latdim::spectral_fa
