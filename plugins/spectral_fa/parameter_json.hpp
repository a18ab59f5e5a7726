#pragma once

#include "latdim/json.hpp"
#include "spectral_fa/parameters.hpp"

namespace latdim::spectral_fa {

Json write_parameters(const Parameters& parameters);

/// Throws InvalidParameter, which names the parameter and the cause.
Parameters read_parameters(const Json& json);

}  // namespace latdim::spectral_fa
