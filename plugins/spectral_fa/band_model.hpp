#pragma once

// Factor analysis in frequency bands: the rows of band b are independent, with the covariance
// C F[b] C' + diag(psi[b]).

#include <vector>

#include "latdim/kit/host.hpp"
#include "spectral_fa/band.hpp"

namespace latdim::spectral_fa {

/// The lower bound on the share of a channel's variance that is private.
inline constexpr double kMinPrivateShare = 1e-9;

struct BandModel {
  Matrix loadings;                         ///< C: channels x dim.
  std::vector<Matrix> latent_covariances;  ///< F: dim x dim for each band.
  Matrix private_variances;                ///< psi: channels x bands.

  [[nodiscard]] Index get_dim() const { return loadings.cols(); }

  /// Adds a signal that is independent of the others, with one of `variances` in each band.
  void append_signal(const Vector& signal_loadings, const Vector& variances);
  /// The mean of F over bands with these weights.
  [[nodiscard]] Matrix average_latent_covariance(const Vector& weights) const;
  /// Makes that mean the identity and C' diag(channel_weights) C diagonal and descending, and
  /// returns this diagonal.
  Vector diagonalize(const Vector& band_weights, const Vector& channel_weights);
};

/// The posterior of a complete row's latents in one band.
struct BandPosterior {
  BandPosterior(const BandModel& model, Index band);

  Matrix prior_factor;        ///< L, with L L' = F.
  Matrix whitened_precision;  ///< I + L' C' psi^-1 C L.
  double log_determinant;     ///< Of whitened_precision.
  Matrix covariance;
  Matrix gain;  ///< Channels x dim: the mean is gain' y.
};

/// Each band's share of the rows.
Vector compute_band_weights(const std::vector<Band>& bands);

/// A starting point with these loadings.
BandModel initialize_model(const std::vector<Band>& bands, Matrix loadings);

/// The log-likelihood of the second moments of band number `index`.
double compute_log_likelihood(const Band& band, const BandModel& model, Index index);

struct EmOptions {
  int max_iterations = 0;
  double tolerance = 0;  ///< In nats for each iteration.
  bool updates_loadings = true;
};

void run_em(const kit::Host& host, const std::vector<Band>& bands, const EmOptions& options,
            BandModel& model);

/// Calls `visit(b)` for each band, in parallel if `operation_count` makes that worthwhile.
void for_each_band(const kit::Host& host, Index band_count, double operation_count,
                   const std::function<void(Index)>& visit);

/// The multiplications that Band::apply_moments needs for one column, over all bands.
double count_moment_operations(const std::vector<Band>& bands);

}  // namespace latdim::spectral_fa
