#pragma once

// The parameters of Gaussian-process factor analysis, their JSON form and their canonical order.

#include "components/latent/linear/linear_system.hpp"
#include "components/observation/observation_family.hpp"

namespace latdim::gpfa {

using namespace components;

struct Parameters {
  const ObservationFamily* family = nullptr;
  Vector time_scales;  ///< In steps.
  ObservationParameters observation;

  [[nodiscard]] Index get_dim() const { return time_scales.size(); }
  [[nodiscard]] auto get_loadings() const { return observation.weights.leftCols(get_dim()); }
  [[nodiscard]] auto get_loadings() { return observation.weights.leftCols(get_dim()); }
  /// The linear system with the same distribution at each step.
  [[nodiscard]] LinearSystem to_marginal_system() const;
  /// Keeps the latents at `indices`, in that order.
  [[nodiscard]] Parameters select_latents(const std::vector<Index>& indices) const;
  void append_latent(double time_scale, const Vector& loadings);
};

/// Throws InvalidParameter or InputError.
Parameters read_parameters(const Json& params);
Json write_parameters(const Parameters& parameters);

/// Divides each channel's loadings by its standard deviation under the model. For counts, that is
/// on the scale of the predictor.
Matrix standardize_loadings(const Parameters& parameters);

/// Each latent's share of the variance, averaged over the standardised channels.
Vector compute_explained_variances(const Parameters& parameters);

/// Sorts the latents by descending explained variance, and makes each one's largest loading
/// positive.
Parameters canonicalize_latents(const Parameters& parameters);

/// The singular value decomposition C = loadings transform, with orthonormal `loadings`.
struct OrthonormalBasis {
  explicit OrthonormalBasis(const Matrix& C);

  Matrix loadings;
  Matrix transform;  ///< From the latents to their orthonormalised coordinates.
  Vector shares;     ///< Of the shared variance, in descending order.
};

}  // namespace latdim::gpfa
