#pragma once

#include <string>
#include <vector>

#include "common/request.hpp"

namespace latdim::cli {

/// The program has no interpreter. If `request` may need a Python plugin, and an interpreter has
/// both latdim and such plugins, this replaces the process with `python -m latdim ARGUMENTS`.
void delegate_to_python(const drivers::Request& request, const std::vector<std::string>& arguments);

}  // namespace latdim::cli
