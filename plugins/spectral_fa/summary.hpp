#pragma once

#include <string>
#include <vector>

#include "latdim/array.hpp"
#include "spectral_fa/analysis.hpp"
#include "spectral_fa/parameters.hpp"

namespace latdim::spectral_fa {

/// The shares of variance. `analysis` is null for parameters that were loaded, and
/// otherwise adds the evidence for the count.
Answer summarize_fit(const Parameters& parameters, const Analysis* analysis, bool holds_integers);

/// A sentence for each cause of excluding channels, and for an average reference.
std::vector<std::string> describe_screening(const ChannelScreening& screening,
                                            const std::vector<std::string>& channel_names);

}  // namespace latdim::spectral_fa
