#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "io/table.hpp"
#include "io/time_differences.hpp"

namespace latdim::io {

/// Whether `name` means a time, such as "date", "frame" or "month", and not just a row number.
bool is_clock_name(const std::string& name);

/// The reason to treat a numeric `column` as a time or an index, or nullopt for a channel. A linear
/// increase suffices for a `leading` column, which precedes every channel.
std::optional<std::string> detect_time_column(const Table& table, std::size_t column, bool leading,
                                              const TrialStarts& starts);

/// Whether `column` never decreases and mostly increases, like an unnamed time column.
bool is_increasing(const Table& table, std::size_t column, const TrialStarts& starts);

/// The rows at which a mostly increasing `column` decreases.
std::vector<std::size_t> find_time_resets(const Table& table, std::size_t column);

std::size_t count_time_gaps(const Table& table, std::size_t column);

}  // namespace latdim::io
