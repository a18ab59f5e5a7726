#pragma once

#include "io/table.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// A long table has a row for each time and series. Pivots `table` by --channel-column, or groups
/// its rows by --trial-column. Throws InputError if it is long and neither option says how to read
/// it.
void reshape_long_table(Table& table, const ReadOptions& options, bool has_external_inputs);

}  // namespace latdim::io
