#pragma once

#include "latdim/results.hpp"
#include "model/model.hpp"

namespace latdim::host {

/// The options that simulate the trials and inputs of `data`.
SimulateOptions match_trials(const Dataset& data, std::uint64_t seed);

/// Passes `options.side` to the model as it is.
Simulation run_simulation(const Model& model, const SavedModel& saved,
                          const SimulateOptions& options);

}  // namespace latdim::host
