#pragma once

#include "components/latent/linear/constraint_options.hpp"

namespace latdim::components {

/// The sizes and choices that decide how many parameters a linear dynamical system has.
struct SystemShape {
  Index dim = 0;
  Index channels = 0;
  Index state_inputs = 0;
  Index obs_inputs = 0;
  Index trials = 1;
  bool has_transitions = true;
  InitialState initial = InitialState::kStationary;
  std::optional<CovarianceForm> noise;  ///< Empty for observations that have no R.
};

Index count_noise_parameters(std::optional<CovarianceForm> form, Index channels);

/// The free entries, less the dimension of the transformations that leave the likelihood invariant.
Index count_identifiable_parameters(const SystemShape& shape, const ConstraintOptions& constraints);

/// Where the smoother has no steady state, fits of this dimension or more are slow.
inline constexpr int kCostlyDim = 8;

/// The default stopping tolerance of a fit whose likelihood is only estimated. Random differences
/// between sizes and between local optima grow with both arguments, and are far larger.
inline double compute_default_tolerance(Index parameters, Index dim = 0) {
  const double size_factor = std::max(static_cast<double>(dim * dim) / 36, 1.0);
  return std::max(0.01, 1e-3 * size_factor * static_cast<double>(parameters));
}

/// The end of the automatic range. It is at least 16, and otherwise limits one pass over the data
/// to about 10^9 multiplications.
Index compute_default_max_dim(Index steps, Index channels);

/// The Fisher log-volume of that model: one mode for each dimension, and the noise.
double compute_fisher_log_volume(SystemShape shape, const ConstraintOptions& constraints);

}  // namespace latdim::components
