#pragma once

// The distribution of one source's options among its models.

#include "abi/registry.hpp"
#include "latdim/compare.hpp"

namespace latdim::host {

struct ModelRequest {
  SelectOptions options;
  int fold_count = 0;
};

/// Returns a request for each model of `source`, without the options and ranges that only its other
/// models take. Throws InputError for an option that is invalid whatever the data.
std::vector<ModelRequest> create_model_requests(const Registry& registry, const Source& source);

/// The same for "auto", whose models depend on `data`.
SelectOptions get_automatic_options(const Registry& registry, const Source& source,
                                    const Dataset& data);

}  // namespace latdim::host
