#pragma once

#include <string_view>

#include "io/table.hpp"
#include "io/text/header.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// Reads the rows below `header` into a table, and detects each column's content.
Table read_body(std::string_view text, char separator, const Header& header,
                const ReadOptions& options, const std::string& source);

}  // namespace latdim::io
