#pragma once

#include <functional>

#include "common/request.hpp"

namespace latdim::cli {

/// Runs a command line, and returns its exit status. `prepare_request` gets the parsed request.
int run_program(int argc, const char* const* argv,
                const std::function<void(drivers::Request&)>& prepare_request);

}  // namespace latdim::cli
