#pragma once

#include <string>
#include <string_view>

#include "io/arrays/container.hpp"
#include "io/table.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// Reads the bytes of a delimited text file.
Table read_text_table(std::string_view bytes, const ReadOptions& options,
                      const std::string& source);

/// Converts `matrix` as if it were a text table with the header `names`.
Table convert_named_matrix(Array matrix, std::vector<std::string> names, const ReadOptions& options,
                           const std::string& source);

}  // namespace latdim::io
