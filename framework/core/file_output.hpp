#pragma once

#include <filesystem>
#include <string>

namespace latdim {

/// Whether `path` is a pipe or a device, such as /dev/null, which is written in place.
bool is_stream(const std::string& path);

/// The absolute path of the file that a write to `path` reaches, through any symbolic links.
std::filesystem::path resolve_output_path(const std::string& path);

}  // namespace latdim
