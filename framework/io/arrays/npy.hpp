#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/arrays/container.hpp"

namespace latdim::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

Array parse_npy(std::string_view bytes, const std::string& source);
Array read_npy_file(const std::string& path);

/// The arrays of a `.npz` file. The bytes must outlive the container.
std::unique_ptr<Container> open_npz(std::string_view bytes, const std::string& source);

}  // namespace latdim::io
