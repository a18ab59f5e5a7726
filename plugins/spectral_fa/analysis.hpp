#pragma once

// The work that all candidates of one view share: screening, detection and the count.

#include "spectral_fa/channel_screening.hpp"
#include "spectral_fa/detection.hpp"
#include "spectral_fa/likelihood_fit.hpp"
#include "spectral_fa/signal_count.hpp"

namespace latdim::spectral_fa {

class Analysis {
 public:
  Analysis(const Recording& all_channels, bool is_time_series);

  /// The model with `dim` signals, in standardised units and the canonical basis.
  [[nodiscard]] BandModel fit_model(Index dim) const;

  bool is_time_series;
  ChannelScreening screening;
  Recording recording;  ///< The fitted channels.
  /// Its dimensions are reordered, so that the derived ones come last.
  Detection detection;
  OrthonormalBands data;
  /// The fit of all detected dimensions to `data`.
  BandModel detected_model;
  Index derived_count = 0;
  /// The eigenvalues of the shared covariance of the standardised channels, without the derived
  /// dimensions, as shares of their sum.
  Vector variance_shares;
  SignalCount count;

 private:
  void move_derived_signals_last();
};

}  // namespace latdim::spectral_fa
