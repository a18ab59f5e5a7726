#pragma once

// The replies to `infer` and `simulate`.

#include <cstdint>

#include "latdim/array.hpp"
#include "spectral_fa/parameters.hpp"
#include "spectral_fa/recording.hpp"

namespace latdim::spectral_fa {

/// `recording` holds all channels, centred by the means of `parameters`.
std::vector<Array> infer_arrays(const Recording& recording, const Parameters& parameters,
                                const Json& request);

Answer simulate_trials(const Parameters& parameters, const kit::View& view, std::uint64_t seed);

}  // namespace latdim::spectral_fa
