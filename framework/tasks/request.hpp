#pragma once

// Validation of a request, and its translation into plugins and their options.

#include <optional>
#include <string>
#include <vector>

#include "abi/registry.hpp"
#include "selection/search.hpp"

namespace latdim::host {

/// Whether `model_name` leaves the choice of model to the data.
inline bool is_automatic(const std::string& model_name) {
  return model_name.empty() || model_name == kAutoModel;
}

/// Both throw InputError for a value that is invalid whatever the model and the data.
void validate_options(const EmOptions& options);
void validate_options(const SelectOptions& options);

/// Throws InputError unless `range` is valid, and `model` has `axis` ("dim" or "states") or
/// `range` is its only size there. `flag` names the option in the message.
void validate_range(const ModelInfo& model, const char* axis, const char* flag,
                    const std::optional<Range>& range);

/// The criteria called `names`, or the default ones if it is empty. The first one decides:
/// `decider`, or the default criterion if that is empty.
std::vector<const Criterion*> find_criteria(const Registry& registry, const Names& names,
                                            const std::string& decider);

struct Request {
  FitSettings settings;
  CriterionSet criteria;
};

/// Throws InputError for an unknown criterion or option.
Request resolve_request(const Registry& registry, const Model& model, const ModelOptions& options,
                        const Names& criterion_names = {}, const std::string& decider = "");

/// Converts `data` to a kind that `model` takes, such as keypoints aligned to the animal. Throws
/// InputError if there is none.
Dataset convert_for_model(const ModelInfo& model, const Dataset& data);

/// Throws InputError if `data` has inputs and `model` takes none.
void validate_inputs(const ModelInfo& model, const Dataset& data);

}  // namespace latdim::host
