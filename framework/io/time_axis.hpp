#pragma once

// The time of each row, from one column or from several, such as a year and a month.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/table.hpp"
#include "io/time_differences.hpp"

namespace latdim::io {

enum class CalendarField : std::uint8_t {
  kYear,
  kQuarter,
  kMonth,
  kWeek,
  kDayOfYear,
  kDay,
  kWeekday,
  kHour,
  kMinute,
  kSecond,
  kHoliday,
};

/// The field that a column name such as "year" or "day_of_week" denotes.
std::optional<CalendarField> find_calendar_field(const std::string& name);

/// The field that a numeric column holds, if its name and its values agree. Without names, only a
/// year in the first column and a month in the second are recognized.
std::optional<CalendarField> identify_calendar_column(const Table& table, std::size_t column);

/// Converts dates written as 20240131 or 202401 to seconds since 1970. Returns nullopt if any value
/// is not a date.
std::optional<std::vector<double>> parse_compact_dates(std::vector<double> values);

struct TimeAxis {
  std::size_t column = 0;     ///< The first of its columns.
  std::string name;           ///< Quoted, for messages.
  std::vector<double> times;  ///< NaN where a cell is empty or cannot be parsed.
  bool has_dates = false;     ///< The times are seconds since 1970.
  bool is_cyclic = false;     ///< The times are a field such as the month, so they wrap around.
  bool is_clock = false;      ///< The times are more than row numbers, so gaps have a meaning.
  bool is_combined = false;   ///< The times are from several columns.
};

TimeAxis read_time_axis(const Table& table, std::size_t column);

/// Combines the calendar fields among `axes`, and returns the axis that best orders the rows.
std::optional<TimeAxis> select_time_axis(const Table& table, std::vector<TimeAxis> axes,
                                         const TrialStarts& starts);

}  // namespace latdim::io
