#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace latdim {

/// The end of an error message about an unknown `name`: the nearest of `known`, and all of them.
std::string format_suggestion(std::string_view name, const std::vector<std::string>& known);

}  // namespace latdim
