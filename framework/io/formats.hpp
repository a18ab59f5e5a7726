#pragma once

#include <string>

#include "io/readers/readers.hpp"
#include "io/table.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// Reads a file or a recording directory, detecting the format from the content.
Table read_file(const std::string& path, const ReadOptions& options);

/// Like `read_file`, for the `bytes` of `input`.
Table read_input(const Input& input, const ReadOptions& options);

/// Reads `text` as a table, or as keypoints if a pose estimator wrote it.
Table read_delimited_text(std::string_view text, const ReadOptions& options,
                          const std::string& source);

}  // namespace latdim::io
