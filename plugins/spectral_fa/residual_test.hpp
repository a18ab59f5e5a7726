#pragma once

// Tests whether the residuals of a fit share one more signal. docs/shared-signals.md derives the
// statistic and its threshold.

#include "spectral_fa/band_model.hpp"

namespace latdim::spectral_fa {

struct ResidualTest {
  double gain = 0;              ///< In nats, of the best further signal, with all else fixed.
  double uncorrected_gain = 0;  ///< Before the division by its variance inflation.
  double threshold = 0;         ///< What noise alone exceeds in about 1% of data sets.
  Vector loadings;              ///< Of that signal.
  Vector variances;             ///< Of that signal in each band.

  [[nodiscard]] bool is_significant() const { return gain > threshold; }
};

/// `previous_gain` is that of the last signal in `model`, or 0.
ResidualTest test_residuals(const kit::Host& host, const std::vector<Band>& bands,
                            const BandModel& model, double previous_gain);

/// ResidualTest::threshold for a model with `dim` signals.
double compute_gain_threshold(double row_count, Index channel_count, Index band_count, Index dim);

/// The gain for each row from fitting a variance that is `ratio` times the assumed one.
double compute_variance_gain(double ratio);

}  // namespace latdim::spectral_fa
