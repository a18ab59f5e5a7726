#pragma once

#include <string>
#include <string_view>

#include "latdim/json.hpp"

namespace latdim {

/// Throws InputError, naming the file and the position, if it is not valid JSON. `description` is
/// the expected content, such as "model file".
Json read_json(const std::string& path, const std::string& description);

/// Like `read_json`, for `text` that came from `source`.
Json parse_json(std::string_view text, const std::string& source, const std::string& description);

}  // namespace latdim
