#include "io/time_columns.hpp"

#include <algorithm>
#include <cmath>

#include "core/strings.hpp"
#include "io/time_axis.hpp"

namespace latdim::io {
namespace {

constexpr std::size_t kMinPatternSteps = 5;

bool is_time_word(const std::string& word) {
  return is_one_of(word, {"time", "times", "timestamp", "timestamps", "date", "datetime"});
}

bool is_unit_word(const std::string& word) {
  return is_one_of(word, {"s", "sec", "secs", "second", "seconds", "ms", "msec", "us", "ns", "min",
                          "minute", "minutes", "h", "hour", "hours", "stamp", "utc", "unix"});
}

bool is_counter_word(const std::string& word) {
  return is_one_of(word, {"t",     "ts",   "frame",   "frames",   "sample",    "samples",
                          "index", "idx",  "step",    "timestep", "timepoint", "tick",
                          "bin",   "row",  "elapsed", "clock",    "year",      "quarter",
                          "month", "week", "day",     "days",     "unnamed",   "rownames"});
}

/// Whether every decrease is large, and either resets to one starting value or is rare.
bool are_decreases_resets(const TimeDifferences& differences, const std::vector<double>& values) {
  const bool same_start =
      std::ranges::all_of(differences.decreases, [&](TimeDifferences::Difference decrease) {
        return values[decrease.row] == values[differences.decreases.front().row];
      });
  const bool all_large =
      std::ranges::all_of(differences.decreases, [&](TimeDifferences::Difference decrease) {
        return decrease.size > 1.5 * differences.median_increase;
      });
  return all_large &&
         differences.decreases.size() * (same_start ? 2 : 10) <= differences.increases.size();
}

/// Whether `values` increase linearly, apart from rounding and dropped samples.
bool is_linear(const TimeDifferences& differences, const std::vector<double>& values,
               bool allow_jitter) {
  if (differences.repeats > 0 || differences.increases.size() < kMinPatternSteps) return false;
  if (5 * differences.find_gaps().size() > differences.increases.size()) return false;
  const bool whole_steps =
      std::ranges::all_of(differences.increases, [&](TimeDifferences::Difference increase) {
        const double steps = increase.size / differences.median_increase;
        return std::abs(steps - std::round(steps)) < 1e-3 * steps;
      });
  if (whole_steps || !allow_jitter || !differences.decreases.empty()) return whole_steps;
  // Rounding and jitter displace a time by less than half a step.
  const double tolerance = values.size() > 20 ? 0.5 : 0.02;
  const double slope = (values.back() - values.front()) / static_cast<double>(values.size() - 1);
  for (std::size_t row = 0; row < values.size(); ++row) {
    const double on_line = values.front() + slope * static_cast<double>(row);
    if (!(std::abs(values[row] - on_line) < tolerance * slope)) return false;
  }
  return true;
}

/// Whether `values` are seconds or a decimal fraction of them since 1970, for the years 2001 to
/// 2096.
bool is_unix_time(const std::vector<double>& values) {
  double first = values.front();
  while (first >= 1e12 && std::isfinite(first)) first /= 1000;
  return first > 1e9 && first < 4e9 && values.back() < 1.02 * values.front();
}

bool starts_as_index(const Table& table, std::size_t column) {
  return table.rows > 2 && table.at(1, column) == table.at(0, column) + 1 &&
         table.at(2, column) == table.at(0, column) + 2;
}

/// If another column is monotonic too, an approximately linear `column` is a trend and not a time.
bool has_other_monotonic_column(const Table& table, std::size_t column) {
  for (std::size_t other = 0; other < table.columns.size(); ++other) {
    if (other == column || table.rows < 3 || starts_as_index(table, other)) continue;
    const double first_change = table.at(1, other) - table.at(0, other);
    std::size_t row = 1;
    while (row < table.rows && (table.at(row, other) - table.at(row - 1, other)) * first_change > 0)
      ++row;
    if (row == table.rows) return true;
  }
  return false;
}

bool is_index_word(const std::string& word) {
  return is_one_of(word, {"index", "idx", "row", "unnamed", "rownames"});
}

/// Whether `values` decrease or are unordered, but are the ticks of a clock once they are sorted.
bool is_unsorted_clock(const Table& table, std::size_t column, std::vector<double> values,
                       const TimeDifferences& differences, bool has_time_name) {
  if (differences.decreases.empty() || !differences.missing_rows.empty()) return false;
  if (!has_time_name &&
      (!differences.increases.empty() || has_other_monotonic_column(table, column))) {
    return false;
  }
  std::ranges::sort(values);
  // Each trial may have the same ticks.
  if (differences.increases.empty())
    values.erase(std::ranges::unique(values).begin(), values.end());
  values = parse_compact_dates(values).value_or(values);
  const TimeDifferences sorted(values, {});
  return is_linear(sorted, values, differences.increases.empty());
}

}  // namespace

bool is_clock_name(const std::string& name) {
  const std::vector<std::string> words = split_identifier(name);
  return find_calendar_field(name) ||
         (!words.empty() && std::ranges::all_of(words, [](const std::string& word) {
           return is_time_word(word) || is_unit_word(word) ||
                  (is_counter_word(word) && !is_index_word(word));
         }));
}

std::optional<std::string> detect_time_column(const Table& table, std::size_t column, bool leading,
                                              const TrialStarts& starts) {
  const std::vector<std::string> words =
      table.named ? split_identifier(table.columns[column].name) : std::vector<std::string>();
  const bool has_time_word = std::ranges::any_of(words, is_time_word);
  const auto is_time_or_unit_word = [](const std::string& w) {
    return is_time_word(w) || is_unit_word(w);
  };
  if (has_time_word && std::ranges::all_of(words, is_time_or_unit_word)) return "time";

  const bool has_time_name = has_time_word || std::ranges::any_of(words, is_counter_word) ||
                             (words.size() == 1 && words[0].size() > 1 && is_unit_word(words[0]));

  if (!has_time_name && !leading && !starts_as_index(table, column)) return std::nullopt;
  const std::vector<double> values = table.copy_column(column);
  const TimeDifferences differences(values, starts);
  if (differences.increases.empty() || !are_decreases_resets(differences, values)) {
    if (!has_time_name && !leading) return std::nullopt;
    if (is_unsorted_clock(table, column, values, differences, has_time_name)) return "time";
    return std::nullopt;
  }
  if (parse_compact_dates(values)) return "dates or times";
  const char* reason =
      differences.median_increase == 1 && !has_time_word ? "a running index" : "time";
  if (has_time_name && (differences.decreases.empty() ||
                        differences.increases.size() > differences.repeats || words.size() == 1)) {
    return reason;
  }
  if (is_linear(differences, values, !has_other_monotonic_column(table, column))) return reason;
  if (differences.decreases.empty() && differences.increases.size() >= kMinPatternSteps &&
      is_unix_time(values)) {
    return "time";
  }
  return std::nullopt;
}

bool is_increasing(const Table& table, std::size_t column, const TrialStarts& starts) {
  const TimeDifferences differences(table.copy_column(column), starts);
  return differences.decreases.empty() &&
         differences.increases.size() > std::max<std::size_t>(20, differences.repeats);
}

std::vector<std::size_t> find_time_resets(const Table& table, std::size_t column) {
  const TimeDifferences differences = {read_time_axis(table, column).times, {}};
  std::vector<std::size_t> rows;
  if (differences.increases.size() <= differences.repeats + differences.decreases.size())
    return rows;
  for (const auto& decrease : differences.decreases) rows.push_back(decrease.row);
  return rows;
}

std::size_t count_time_gaps(const Table& table, std::size_t column) {
  return TimeDifferences(read_time_axis(table, column).times, {}).find_gaps().size();
}

}  // namespace latdim::io
