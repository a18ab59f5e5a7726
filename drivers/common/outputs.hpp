#pragma once

#include "commands.hpp"

namespace latdim::drivers {

/// Every file that `request` names as an input.
std::vector<std::string> list_input_paths(const Request& request);

/// Throws InputError, naming the flag, unless every output can be written without data loss.
void check_outputs(const Request& request, const std::vector<std::string>& input_paths);

/// Writes every requested file that it can, and then throws the first error.
void write_outputs(const Request& request, const CommandResult& result);

/// Whether `--out` takes the whole document, as opposed to arrays.
bool is_json_path(const std::string& path);

}  // namespace latdim::drivers
