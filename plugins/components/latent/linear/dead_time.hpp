#pragma once

#include "components/latent/linear/front_end.hpp"

namespace latdim::components {

/// Shifts each state input so that the outputs first respond to it one step later, as the state
/// equation expects. An observation input with the same values gets the same shift. The lists are
/// empty if no input has a dead time.
InputDelays estimate_input_delays(const kit::View& view);

/// The same shift for every state input.
InputDelays create_uniform_delays(const kit::View& view, Index shift);

}  // namespace latdim::components
