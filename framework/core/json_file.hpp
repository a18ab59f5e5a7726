#pragma once

#include <string>

#include "latdim/json_file.hpp"

namespace latdim {

/// Throws InputError if the types in `value` differ from those in `schema`, an example document.
/// Array elements must match the schema's first element, an integer denotes a count, and a key is
/// optional unless it ends in "!". `key_path` locates `value` in messages.
void check_json_schema(const Json& value, const Json& schema, const std::string& key_path = "");

}  // namespace latdim
