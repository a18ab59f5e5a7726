#pragma once

#include <functional>

#include "components/latent/linear/linear_system.hpp"
#include "components/observation/observation_family.hpp"
#include "latdim/array.hpp"

namespace latdim::components {

/// Returns the index of the system that applies at `step`. `previous` is the latent state of the
/// step before, or null at the start of a trial.
using SystemSampler = std::function<Index(Index step, const Vector* previous)>;

/// Draws `states` and `observations` for the view's trials. The systems are in the data's units.
/// With several, `draw_system` chooses one for each step.
Answer simulate_systems(std::vector<LinearSystem> systems, const ObservationFamily& family,
                        const kit::View& view, std::uint64_t seed,
                        const SystemSampler& draw_system = {});

}  // namespace latdim::components
