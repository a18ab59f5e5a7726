#pragma once

// The manual page and tab completion, both generated from the parser's flags.

#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace latdim::cli {

std::string format_manual_page(const CLI::App& app);

/// The completions of the last word, one on each line. If there are none, the shell offers files.
std::string list_completions(const CLI::App& app, const std::vector<std::string>& words);

}  // namespace latdim::cli
