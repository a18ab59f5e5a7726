#pragma once

// The parts of a linear model's summary that say what its dimension leaves out.

#include "components/latent/linear/front_end.hpp"

namespace latdim::components {

/// Reports the inputs' delays and any anti-alias filter.
void add_front_end(Answer& summary, const FrontEnd& front_end, const kit::View& view);
/// Reports that the data has no noise.
void add_exactness(Answer& summary);

}  // namespace latdim::components
