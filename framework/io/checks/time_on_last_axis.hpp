#pragma once

#include <string>

#include "io/arrays/container.hpp"

namespace latdim::io {

/// Throws InputError if the last axis of the 3-D `array` is the longer of the last two, and its
/// values vary along it as they would along time.
void reject_time_on_last_axis(const Array& array, const std::string& source);

}  // namespace latdim::io
