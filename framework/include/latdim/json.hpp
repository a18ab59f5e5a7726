#pragma once

#include <nlohmann/json.hpp>

namespace latdim {

/// Keys keep their order, so results read from the answer down to the details.
using Json = nlohmann::ordered_json;

}  // namespace latdim
