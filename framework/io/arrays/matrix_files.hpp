#pragma once

// The bytes of files that hold several named arrays.

#include <span>
#include <string>

#include "latdim/array.hpp"

namespace latdim::io {

std::string encode_npz(std::span<const latdim::Array> arrays);

/// A version 5 MAT-file. Each array has at most two dimensions, and a vector becomes a column. It
/// is defined in the containers module.
std::string encode_mat5(std::span<const latdim::Array> arrays);

}  // namespace latdim::io
