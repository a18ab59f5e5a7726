#pragma once

// Minimizing the simulation error is best where the order leaves dynamics out, but it also fits
// slow disturbances. Cross-validation chooses between it and estimates that model them.

#include <string>

#include "components/plant/order_search.hpp"

namespace latdim::components {

struct PlantEstimate {
  ModalPlant plant;
  std::string method;
  /// The last third of the data, simulated after a refit to the rest. It is empty unless the inputs
  /// vary in both.
  SimulatedTrials held_out;
};

PlantEstimate choose_plant_estimate(const kit::Host& host, const PlantData& data,
                                    const PlantSearch& search);

bool has_varying_inputs(const PlantData& data);

}  // namespace latdim::components
