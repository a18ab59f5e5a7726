#include "io/time_axis.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <format>
#include <map>
#include <tuple>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/text/dates.hpp"
#include "io/time_columns.hpp"

namespace latdim::io {
namespace {

struct CalendarFieldInfo {
  CalendarField field;
  std::array<std::string_view, 4> names;  ///< In lower case, without separators.
  double minimum;
  double maximum;
};

constexpr auto kCalendarFields = std::to_array<CalendarFieldInfo>({
    {CalendarField::kYear, {"year", "yr", "yyyy"}, 1000, 2300},
    {CalendarField::kQuarter, {"quarter", "qtr"}, 1, 4},
    {CalendarField::kMonth, {"month", "mon", "mo", "mnth"}, 1, 12},
    {CalendarField::kWeek, {"week", "weekofyear"}, 0, 53},
    {CalendarField::kDayOfYear, {"doy", "dayofyear", "yday"}, 0, 366},
    {CalendarField::kDay, {"day", "dayofmonth", "dy", "mday"}, 1, 31},
    {CalendarField::kWeekday, {"weekday", "dayofweek", "dow", "wday"}, 0, 7},
    {CalendarField::kHour, {"hour", "hr", "hourofday"}, 0, 24},
    {CalendarField::kMinute, {"minute", "min"}, 0, 59},
    {CalendarField::kSecond, {"second", "sec"}, 0, 60},
    {CalendarField::kHoliday, {"holiday", "isholiday", "weekend", "isweekend"}, 0, 1},
});

/// Whether the values of `column` are integers in the range of `field`.
bool has_field_values(const Table& table, std::size_t column, CalendarField field) {
  const CalendarFieldInfo& info = kCalendarFields.at(std::to_underlying(field));
  for (std::size_t row = 0; row < table.rows; ++row) {
    const double value = table.at(row, column);
    if (!(value >= info.minimum && value <= info.maximum) || value != std::floor(value))
      return false;
  }
  return true;
}

/// Whether `column` mostly changes by one amount in one direction, as a calendar field does.
bool advances_regularly(const Table& table, std::size_t column) {
  std::map<double, std::size_t> counts;
  std::size_t change_count = 0;
  for (std::size_t row = 1; row < table.rows; ++row) {
    const double change = table.at(row, column) - table.at(row - 1, column);
    if (change != 0) ++counts[change], ++change_count;
  }
  return std::ranges::any_of(
      counts, [&](const auto& entry) { return 5 * entry.second > 3 * change_count; });
}

double convert_to_seconds(std::chrono::year_month_day date) {
  if (!date.ok()) return kMissing;
  return kSecondsPerDay *
         static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

std::vector<double> parse_date_column(const Table& table, std::size_t column, DateOrder order) {
  DateParser parser(order);
  std::vector<double> seconds(table.rows, kMissing);
  const CellTexts& words = table.columns[column].words;
  for (std::size_t i = 0; i < words.size(); ++i) {
    seconds[words.get_row(i)] = parser.parse_seconds(words.get_text(i)).value_or(kMissing);
  }
  return seconds;
}

/// Dates such as 1/2/2024 are parsed in the order that gives the most dates and the fewest gaps.
std::vector<double> parse_dates(const Table& table, std::size_t column) {
  std::vector<double> month_first = parse_date_column(table, column, DateOrder::kMonthFirst);
  if (parse_unsigned(table.columns[column].words.get_text(0).substr(0, 4))) return month_first;
  std::vector<double> day_first = parse_date_column(table, column, DateOrder::kDayFirst);
  const auto compute_score = [](std::vector<double> times) {
    std::erase_if(times, [](double time) { return std::isnan(time); });
    const TimeDifferences unsorted(times, {});
    if (!unsorted.decreases.empty()) std::ranges::sort(times);
    const auto gap_count = std::ssize(TimeDifferences(times, {}).find_gaps());
    return std::tuple(times.size(), -gap_count,
                      std::max(unsorted.increases.size(), unsorted.decreases.size()));
  };
  return compute_score(day_first) > compute_score(month_first) ? day_first : month_first;
}

/// Removes the jumps of more than `min_jump` that wrapping around after `period` causes, if they
/// are rare.
void unwrap_times(std::vector<double>& times, double period, double min_jump) {
  const auto is_wrap = [&](double jump) {
    return std::abs(jump) > min_jump && std::abs(jump) <= period;
  };
  std::size_t wrap_count = 0;
  for (std::size_t row = 1; row < times.size(); ++row)
    wrap_count += is_wrap(times[row] - times[row - 1]) ? 1 : 0;
  if (wrap_count == 0 || 10 * wrap_count > times.size()) return;
  double offset = 0;
  double previous = times.front();
  for (double& time : times) {
    if (is_wrap(time - previous)) offset -= std::copysign(period, time - previous);
    previous = std::exchange(time, time + offset);
  }
}

bool is_time_of_day(const Table& table, const TimeAxis& axis) {
  return table.columns[axis.column].content == Content::kDates && !axis.has_dates;
}

/// The month of each row from a column of names such as "Jan", if there is one.
std::optional<std::vector<double>> read_month_names(const Table& table) {
  const auto column = std::ranges::find_if(table.columns, [&](const Column& candidate) {
    return candidate.words.size() == table.rows &&
           find_calendar_field(candidate.name) == CalendarField::kMonth;
  });
  if (column == table.columns.end()) return std::nullopt;
  std::map<std::string_view, double> numbers;
  std::vector<double> months(table.rows);
  for (std::size_t row = 0; row < table.rows; ++row) {
    const auto [entry, is_new] = numbers.try_emplace(column->words.get_text(row));
    if (is_new) {
      const std::string date = std::format("{} 1970", entry->first);
      const auto seconds = DateParser(DateOrder::kMonthFirst).parse_seconds(date);
      if (!seconds) return std::nullopt;
      entry->second = std::round(*seconds / kSecondsPerDay / 30.4) + 1;
    }
    months[row] = entry->second;
  }
  return months;
}

/// The sum of a date or a year and the finer fields among `axes`, or nullopt if there are none.
std::optional<TimeAxis> combine_fields(const Table& table, const std::vector<TimeAxis>& axes) {
  using enum CalendarField;
  std::map<CalendarField, const TimeAxis*> fields;
  const TimeAxis* dates = nullptr;
  const TimeAxis* time_of_day = nullptr;
  for (const TimeAxis& axis : axes) {
    if (axis.has_dates) {
      if (dates == nullptr) dates = &axis;
    } else if (is_time_of_day(table, axis)) {
      time_of_day = &axis;
    } else if (const auto field = identify_calendar_column(table, axis.column)) {
      fields.emplace(*field, &axis);
    }
  }
  const auto is_within_day = [](double time) { return std::fmod(time, kSecondsPerDay) != 0; };
  if (dates == nullptr ? !fields.contains(kYear)
                       : (time_of_day == nullptr && !fields.contains(kHour)) ||
                             std::ranges::any_of(dates->times, is_within_day)) {
    return std::nullopt;
  }
  const auto month_names = dates == nullptr ? read_month_names(table) : std::nullopt;
  const bool has_month = fields.contains(kMonth) || month_names;
  const auto get_field = [&](CalendarField field, std::size_t row, double absent_value) {
    const auto found = fields.find(field);
    return found == fields.end() ? absent_value : found->second->times[row];
  };
  TimeAxis combined = dates != nullptr ? *dates : *fields.at(kYear);
  combined.is_combined = fields.size() + (month_names ? 1 : 0) > 1 || dates != nullptr;
  if (combined.is_combined) combined.name += " with its other calendar columns";
  combined.has_dates = combined.is_clock = true;
  for (std::size_t row = 0; row < table.rows; ++row) {
    double& time = combined.times[row];
    if (dates == nullptr) {
      const double month = month_names
                               ? (*month_names)[row]
                               : get_field(kMonth, row, 3 * get_field(kQuarter, row, 1) - 2);
      const double day = has_month ? get_field(kDay, row, 1) : 1;
      const bool has_day_of_year = fields.contains(kDayOfYear);
      time = convert_to_seconds(std::chrono::year(static_cast<int>(time)) /
                                (has_day_of_year ? 1 : static_cast<int>(month)) /
                                (has_day_of_year ? 1 : static_cast<int>(day))) +
             (get_field(kDayOfYear, row, 1) - 1) * kSecondsPerDay;
    }
    time += time_of_day != nullptr
                ? time_of_day->times[row]
                : 3600 * get_field(kHour, row, 0) + 60 * get_field(kMinute, row, 0) +
                      get_field(kSecond, row, 0);
  }
  if (dates != nullptr || has_month || fields.contains(kDayOfYear) || !fields.contains(kWeek))
    return combined;
  // Weeks do not start on fixed dates, so they only order the rows.
  combined.has_dates = combined.is_clock = false;
  for (std::size_t row = 0; row < table.rows; ++row) {
    combined.times[row] = 52.5 * get_field(kYear, row, 0) + get_field(kWeek, row, 0) +
                          get_field(kWeekday, row, 0) / 16;
  }
  return combined;
}

}  // namespace

std::optional<CalendarField> find_calendar_field(const std::string& name) {
  std::string key = to_lower(name);
  std::erase_if(key, [](char c) { return c == '_' || c == ' ' || c == '.'; });
  for (const CalendarFieldInfo& info : kCalendarFields) {
    if (!key.empty() && std::ranges::contains(info.names, key)) return info.field;
  }
  return std::nullopt;
}

std::optional<CalendarField> identify_calendar_column(const Table& table, std::size_t column) {
  using enum CalendarField;
  if (!table.named) {
    if (column > 1 || table.get_width() < 3 || table.rows < 24 ||
        !has_field_values(table, 0, kYear) || !has_field_values(table, 1, kMonth) ||
        !advances_regularly(table, 0) || !advances_regularly(table, 1)) {
      return std::nullopt;
    }
    return column == 0 ? kYear : kMonth;
  }
  const auto field = find_calendar_field(table.columns[column].name);
  if (!field || !has_field_values(table, column, *field)) return std::nullopt;
  // An abbreviation such as "hr" or "min" may be a measurement.
  const bool has_full_name = table.columns[column].name.size() > 3 || field == kYear;
  const bool is_beside_year = std::ranges::any_of(
      table.columns, [](const Column& other) { return find_calendar_field(other.name) == kYear; });
  return (has_full_name && field != kSecond && field != kMinute && field != kQuarter) ||
                 is_beside_year || advances_regularly(table, column)
             ? field
             : std::nullopt;
}

std::optional<std::vector<double>> parse_compact_dates(std::vector<double> values) {
  for (double& value : values) {
    const double full = value < 1e6 ? value * 100 + 1 : value;
    if (!(full > 1800'00'00 && full < 2200'00'00) || value != std::floor(value))
      return std::nullopt;
    const auto digits = static_cast<int>(full);
    value = convert_to_seconds(std::chrono::year(digits / 10000) / (digits / 100 % 100) /
                               (digits % 100));
    if (std::isnan(value)) return std::nullopt;
  }
  return values;
}

TimeAxis read_time_axis(const Table& table, std::size_t column) {
  const std::string& name = table.columns[column].name;
  TimeAxis axis{.column = column, .name = quote_text(name), .times = {}, .is_clock = true};
  if (table.columns[column].content == Content::kDates) {
    axis.times = parse_dates(table, column);
    // A time of day, or an elapsed time, has no date before its first colon.
    const std::string_view first = table.columns[column].words.get_text(0);
    axis.has_dates = first.find(':') > 3;
    return axis;
  }
  axis.times = table.copy_column(column);
  if (auto dates = parse_compact_dates(axis.times)) {
    axis.times = std::move(*dates);
    axis.has_dates = true;
    return axis;
  }
  const auto field = identify_calendar_column(table, column);
  axis.is_cyclic = field && field != CalendarField::kYear;
  axis.is_clock = is_clock_name(name) || !table.is_integer_column(column);
  return axis;
}

std::optional<TimeAxis> select_time_axis(const Table& table, std::vector<TimeAxis> axes,
                                         const TrialStarts& starts) {
  if (auto combined = combine_fields(table, axes)) axes.insert(axes.begin(), std::move(*combined));
  std::optional<TimeAxis> best;
  std::tuple<bool, std::size_t> best_score;
  for (TimeAxis& axis : axes) {
    if (is_time_of_day(table, axis)) unwrap_times(axis.times, kSecondsPerDay, kSecondsPerDay / 2);
    // A year of two digits wraps around after a century.
    if (axis.has_dates) unwrap_times(axis.times, 36525 * kSecondsPerDay, 36000 * kSecondsPerDay);
    if (axes.size() == 1) return std::move(axis);
    const TimeDifferences differences(axis.times, starts);
    const std::size_t ordered_count =
        std::max(differences.increases.size(), differences.decreases.size());
    // A row number is in order even if the rows are not.
    const std::tuple score(
        axis.is_clock && !axis.is_cyclic && differences.repeats <= ordered_count + 1,
        ordered_count);
    if (!best || score > best_score ||
        (score == best_score && axis.has_dates && !best->has_dates)) {
      best = std::move(axis);
      best_score = score;
    }
  }
  return best;
}

}  // namespace latdim::io
