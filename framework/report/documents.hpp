#pragma once

// The parts that several JSON documents share.

#include "latdim/results.hpp"

namespace latdim::report {

Json encode_run(const RunInfo& run);

/// Nested lists, or a list of objects for a matrix with named columns.
Json encode_array(const Array& array);

/// The label of an axis in an array's `display` object, or empty.
std::string get_axis_label(const Json& display, std::size_t axis);

/// Whether `array` has rows for each trial, as opposed to one value for the whole data set.
bool is_per_trial(const Array& array);

}  // namespace latdim::report
