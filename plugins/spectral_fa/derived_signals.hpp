#pragma once

// A linear model needs extra dimensions for a signal that passes through a nonlinearity, or whose
// gain drifts. Such a dimension is a function of stronger ones, and is not a signal of its own.

#include <vector>

#include "spectral_fa/linear_algebra.hpp"

namespace latdim::spectral_fa {

/// `means` holds the posterior means of the latents as steps x dim, strongest first, and
/// `posterior_variances` their mean variances. Returns whether each is derived from earlier ones.
std::vector<bool> find_derived_signals(const Matrix& means, const Vector& posterior_variances,
                                       const Vector& signal_to_noise, bool is_time_series);

}  // namespace latdim::spectral_fa
