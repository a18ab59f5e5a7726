#pragma once

// The latents of a linear model as factors: their rotation and their loadings.

#include "components/composed/linear_model.hpp"

namespace latdim::components {

/// Applies the option `rotation` to a system in the canonical basis.
LinearSystem rotate_system(const LinearSystem& canonical, const LinearModel& model,
                           const Json& options);

/// Adds the loadings in the basis of the saved model, and the scree plot. `regressor_moments`
/// belong to `fitted`, and `canonical` is the same system in the canonical basis.
void add_linear_factors(Answer& summary, const LinearSystem& fitted,
                        const Matrix& regressor_moments, const LinearSystem& canonical,
                        const LinearModel& model, const Json& options);

}  // namespace latdim::components
