#pragma once

// Applying a saved model to data, and naming its file in errors.

#include <functional>

#include "abi/registry.hpp"
#include "latdim/saved_model.hpp"

namespace latdim::host {

/// The channels of `data` that `model` describes, in its order.
DataView match_channels(const SavedModel& model, const Dataset& data);

/// Validates the parameters of `model`, and returns their candidate.
Candidate identify_saved_model(const Registry& registry, const SavedModel& model);

/// Runs `call`, which reads `model`, and prefixes any InputError with the model's source.
void prefix_model_errors(const SavedModel& model, const std::function<void()>& call);

/// Runs a whole `task` that depends on `model`. Every InputError then mentions the model's source,
/// and a numerical failure becomes an InvalidParameter.
void attribute_model_errors(const SavedModel& model, const std::function<void()>& task);

}  // namespace latdim::host
