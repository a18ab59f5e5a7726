#pragma once

// The files of a spike sorter's directory.

#include <filesystem>
#include <string>
#include <vector>

#include "io/lab/binning.hpp"

namespace latdim::io {

bool is_existing_file(const std::filesystem::path& path);

/// The content of `path` as UTF-8.
std::string read_text_file(const std::filesystem::path& path);

/// Reads two `.npy` files with an entry for each spike, and returns one unit for each cluster.
std::vector<Unit> read_clustered_spikes(const std::filesystem::path& times_path,
                                        const std::filesystem::path& clusters_path);

}  // namespace latdim::io
