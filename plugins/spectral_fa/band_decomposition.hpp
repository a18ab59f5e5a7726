#pragma once

// Turns a recording into the rows of frequency bands.

#include <vector>

#include "spectral_fa/band.hpp"
#include "spectral_fa/band_layout.hpp"

namespace latdim::spectral_fa {

/// The recording in an orthonormal basis, so that the bands' likelihood is the recording's.
struct OrthonormalBands {
  OrthonormalBands(const Recording& recording, const std::vector<double>& edges);

  BandLayout layout;
  std::vector<Band> bands;
};

/// Bands whose rows are rescaled to be nearly independent and identically distributed under the
/// hypothesis that nothing more is shared. All channels of a row share one scale, so the loadings
/// are those of the recording.
struct EqualizedBands {
  EqualizedBands(const Recording& recording, bool is_time_series);

  /// The rows before outliers are clipped.
  std::vector<Eigen::MatrixXf> unclipped_rows;
  std::vector<Band> bands;
  /// Each band's sum of squares before the rescaling.
  Vector band_powers;
  /// The share of entries that were isolated spikes, and were interpolated.
  double spike_share = 0;
};

}  // namespace latdim::spectral_fa
