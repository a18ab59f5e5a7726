#pragma once

#include "request.hpp"

namespace latdim::drivers {

/// The data that `--validate` names. For a percentage, it is removed from `data`.
std::optional<Dataset> take_validation_data(const Request& request, Dataset& data);

/// Throws InputError if `--save-plant` is given and `data` has no state inputs.
void require_plant_inputs(const Request& request, const Dataset& data);

}  // namespace latdim::drivers
