#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "io/time_differences.hpp"

namespace latdim::io {

/// For each row, the number of steps of a regular clock or calendar that are absent before it.
/// `times` must not decrease within a trial. Returns nullopt if they are not on a regular grid, or
/// only weekends and holidays are absent.
std::optional<std::vector<std::size_t>> count_absent_steps(std::vector<double> times,
                                                           const TrialStarts& starts,
                                                           bool has_dates);

}  // namespace latdim::io
