#pragma once

#include <vector>

#include "io/recording.hpp"
#include "io/table.hpp"

namespace latdim::io {

/// The name of a data set, such as "a.csv and 2 more files".
std::string format_sources(const std::vector<Table>& tables);

/// Concatenates `tables` as trials, matching their columns by name. `inputs` are external side
/// arrays, with one row for each row of the tables.
Recording assemble_tables(std::vector<Table> tables, const ReadOptions& options,
                          const std::map<std::string, Block>& inputs);

}  // namespace latdim::io
