#pragma once

#include "components/latent/linear/linear_system.hpp"
#include "components/observation/observation_family.hpp"

namespace latdim::components {

/// The family that `params` names in its key `observations`, or else `default_name`.
const ObservationFamily& identify_family(const Json& params, std::string_view default_name);

/// Throws InvalidParameter. For counts there is no R, and the noise is left as the identity.
LinearSystem read_linear_system(const Json& params, const ObservationFamily& family);

/// If `compact`, a diagonal R is written as a flat list. The family's name is not written.
Json write_linear_system(const LinearSystem& system, const ObservationFamily& family, bool compact);

}  // namespace latdim::components
