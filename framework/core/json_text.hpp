#pragma once

#include <string>

#include "latdim/json.hpp"

namespace latdim::host {

/// Compact JSON text. Bytes that are not UTF-8, as in a file name, are replaced.
std::string serialize_json(const Json& json);

/// A string without its quotes, and any other value as JSON.
std::string format_value(const Json& value);

/// Such as "noise=full, prior=0.1". Options that are false are omitted.
std::string format_options(const Json& options);

}  // namespace latdim::host
