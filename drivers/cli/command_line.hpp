#pragma once

#include "common/request.hpp"

namespace latdim::cli {

/// Returns nothing if it has printed the help, the version or other generated text. Throws
/// InputError for invalid usage.
std::optional<drivers::Request> parse_command_line(int argc, const char* const* argv);

}  // namespace latdim::cli
