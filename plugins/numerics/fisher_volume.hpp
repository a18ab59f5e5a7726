#pragma once

// Integrals of the square root of the Fisher information's determinant, for one observation. The
// region and the approximation are stated in docs/criteria.md.

#include <array>

namespace latdim::numerics {

/// Upper bound on a mode's variance per channel, in units of the noise variance.
inline constexpr double kMaxSignalPerChannel = 10;

/// Returns the Fisher information of an AR(1) signal in unit white noise, as the entries
/// {(variance, variance), (variance, pole), (pole, pole)}.
std::array<double, 3> compute_mode_information(double variance, double pole);

/// Returns the Fisher information for one rotation angle of that signal's loading vector.
double compute_direction_information(double variance, double pole);

/// Returns the log-volume of one latent mode with a variance of at most `max_variance` noise
/// variances, a stable pole (0 unless `dynamic`), and a direction with `angles` angles.
double compute_mode_log_volume(double max_variance, double angles, bool dynamic);

/// Returns the log-volume of one state's autoregression, with `offsets` constant or input terms per
/// dimension. Each pole has the volume of an AR(1) coefficient; other entries lie in [-1, 1].
double compute_dynamics_log_volume(int dim, int lags, int offsets);

/// The log-volume of the offsets and the noise covariance.
double compute_noise_log_volume(double means, double variances, int correlated_channels);

}  // namespace latdim::numerics
