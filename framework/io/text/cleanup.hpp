#pragma once

#include "io/table.hpp"
#include "io/text/header.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// After reading all rows, drops totals and empty trailing columns, and detects each column's
/// content.
void clean_table(Table& table, const Header& header, const ReadOptions& options);

}  // namespace latdim::io
