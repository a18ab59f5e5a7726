#pragma once

#include <string>

#include "latdim/context.hpp"

namespace latdim::cli {

inline constexpr int kInterruptedStatus = 130;

/// Makes `context` draw a progress bar on a terminal, log to standard error and cancel on Ctrl-C.
void attach_terminal(Context& context);

/// From now on the first Ctrl-C only cancels the context, so it leaves no partly written file.
void defer_interrupt();

/// Both first clear the progress bar. `print_output` throws Error if the write fails.
void print_output(const std::string& text);
void print_message(const std::string& line);

}  // namespace latdim::cli
