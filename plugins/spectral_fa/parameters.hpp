#pragma once

#include <vector>

#include "components/factors/rotation.hpp"
#include "spectral_fa/band_model.hpp"

namespace latdim::spectral_fa {

/// A model of all channels of a view, in the data's units after any square root.
struct Parameters {
  bool takes_square_root = false;
  Vector means;
  std::vector<double> band_edges;
  BandModel model;
  /// E[x(t + k) x(t)'] for k = 0, 1, and so on. Unlike the bands they hold the latents' phases,
  /// which prediction needs.
  std::vector<Matrix> autocovariances;
  /// The channels that the likelihood covers.
  std::vector<Index> fitted_channels;

  /// `model` for the fitted channels alone.
  [[nodiscard]] BandModel select_fitted_channels() const;
  /// The weight of each band in the autocovariance at `lag`.
  [[nodiscard]] Vector compute_lag_weights(Index lag) const;
  /// The loadings of latents and channels that are scaled to unit variance.
  [[nodiscard]] factors::FactorSolution standardize_factors() const;
  void rotate_factors(const factors::Rotation& rotation);
};

/// The covariance of [x(t), x(t - 1), ...], with one block for each of `autocovariances`.
Matrix stack_autocovariances(const std::vector<Matrix>& autocovariances);

class Analysis;
class Recording;

/// Converts a result of Analysis::fit_model. The excluded channels are regressed on its latents.
Parameters export_parameters(const Recording& all_channels, const Analysis& analysis,
                             const BandModel& model);

}  // namespace latdim::spectral_fa
