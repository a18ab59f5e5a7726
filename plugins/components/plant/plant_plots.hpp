#pragma once

#include "components/plant/output_error.hpp"
#include "components/plant/plant_export.hpp"
#include "latdim/array.hpp"

namespace latdim::components {

/// Both include the inputs' delays. `step_count` bounds the time scales that are shown.
Array plot_bode(const PhysicalPlant& plant, const PlantSignals& signals, Index step_count);
Array plot_step_response(const PhysicalPlant& plant, const PlantSignals& signals, Index step_count);

/// `fits` has an entry for each order from 0, and `singular_values` for each from 1.
Array plot_hankel_values(const Vector& singular_values, const Vector& fits, Index order);

/// `subject` describes the steps, as in "held-out".
Array plot_simulation(const SimulatedTrials& simulated, const Units& units,
                      const PlantSignals& signals, const std::string& subject);
Array plot_input_correlation(const SimulatedTrials& simulated, const PlantSignals& signals,
                             const std::string& subject);

}  // namespace latdim::components
