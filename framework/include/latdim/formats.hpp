#pragma once

#include <string>

namespace latdim {

/// Whether `path` is a directory that is read as one recording, such as a spike sorter's output.
bool is_recording_directory(const std::string& path);

/// Whether `path` ends as the name of a supported data file does, such as ".edf" or ".csv.gz".
bool has_data_extension(const std::string& path);

}  // namespace latdim
