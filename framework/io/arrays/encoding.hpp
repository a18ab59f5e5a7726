#pragma once

#include <string>
#include <vector>

#include "io/arrays/container.hpp"

namespace latdim::io {

/// Reads the numeric `variable` as its attributes define it under the CF conventions: fill values
/// and values outside the valid range are missing, and packed values are scaled. Adds to `notes`.
Array read_decoded_array(Container& container, const Variable& variable,
                         std::vector<std::string>& notes);

}  // namespace latdim::io
