#pragma once

#include <vector>

#include "model/plugin_info.hpp"

namespace latdim::host {

/// Assigns the user's `settings` to the `plugins` that declare them, validates each value, and
/// fills in the defaults. Returns an object for each plugin. Throws InputError.
std::vector<Json> resolve_options(const Json& settings,
                                  const std::vector<const PluginInfo*>& plugins);

}  // namespace latdim::host
