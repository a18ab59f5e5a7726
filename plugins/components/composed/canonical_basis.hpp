#pragma once

// In the canonical basis the latents are uncorrelated with unit variance over the recording. Their
// loadings are orthogonal and descending in norm, and each one's largest loading is positive.

#include <functional>

#include "components/latent/linear/linear_system.hpp"
#include "components/observation/observation_family.hpp"

namespace latdim::components {

using LinearSystems = std::vector<LinearSystem>;

/// The covariance of the `dim` latents over the recording, given the observation inputs.
Matrix compute_latent_covariance(const Matrix& regressor_moments, Index dim);

/// Transforms the systems of all discrete states by the basis that the first one defines.
/// `regressor_moments` is the sum of E [x; 1; v] [x; 1; v]'. The loadings of counts are compared in
/// units of their equivalent noise.
LinearSystems transform_to_canonical_basis(LinearSystems systems, const Matrix& regressor_moments,
                                           const ObservationFamily& family);

/// The same, unless rounding would change the log-likelihood by more than `tolerance` nats, as it
/// does for explosive data. The systems are then returned as they were.
LinearSystems canonicalize_systems(
    const LinearSystems& systems, const Matrix& regressor_moments, const ObservationFamily& family,
    const std::function<double(const LinearSystems&)>& compute_log_likelihood, double tolerance);

/// The tolerances for a likelihood that is exact, and for one that is estimated.
inline constexpr double kExactBasisTolerance = 1e-5;
inline constexpr double kEstimatedBasisTolerance = 0.02;

}  // namespace latdim::components
