#pragma once

// The codes with which FRED-MD and FRED-QD say how to make each series stationary.

#include <cstddef>
#include <vector>

#include "io/recording.hpp"

namespace latdim::io {

inline constexpr std::size_t kMaxTransformationCode = 7;

constexpr bool is_transformation_code(std::size_t code) {
  return code >= 1 && code <= kMaxTransformationCode;
}

/// Transforms each channel by its code. Returns the largest number of steps that a code leaves
/// undefined at the start of a trial, which the caller must drop.
std::size_t apply_transformation_codes(Recording& recording, const std::vector<std::size_t>& codes);

}  // namespace latdim::io
