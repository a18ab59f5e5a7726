#pragma once

#include <functional>

#include "components/observation/observation_data.hpp"
#include "latdim/json.hpp"

namespace latdim::components {

/// The `held_out_measures` entry of a model's description.
Json describe_held_out_measures();

/// The quantity `held_out_ratios` for counts. A quarter of the units are held out at a time, and
/// `predict_rates` returns all units' rates given the others. The ratio is the number of bits
/// gained over each unit's mean rate, to the number of spikes.
Json compute_co_smoothing(
    const ObservationData& data,
    const std::function<RowMatrix(const std::vector<Index>& held_out)>& predict_rates);

}  // namespace latdim::components
