#pragma once

#include <string>
#include <string_view>

#include "latdim/dataset.hpp"

namespace latdim::host {

/// Returns the 128-bit XXH3 hash as 32 hexadecimal digits.
std::string hash_bytes(std::string_view bytes);
std::string hash_file(const std::string& path);
/// Hashes the values, trials, names and side arrays, as they were read and prepared.
std::string hash_dataset(const Dataset& data);

}  // namespace latdim::host
