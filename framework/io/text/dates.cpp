#include "io/text/dates.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <format>
#include <sstream>
#include <utility>
#include <vector>

#include "core/strings.hpp"
#include "io/text/scanning.hpp"

namespace latdim::io {
namespace {

namespace chrono = std::chrono;

constexpr std::size_t kMinDateLength = 4;
constexpr std::size_t kMaxDateLength = 48;

/// Removes "12:30", "12:30:05.25 PM" or "12:30:05+01:00" from the end of `text`, and returns its
/// seconds. chrono::parse cannot do this, because an elapsed time such as 36:15:02 exceeds %H.
std::optional<double> consume_time(std::string_view& text) {
  std::size_t begin = text.find(':');
  if (begin == std::string_view::npos) return 0;
  while (begin > 0 && is_digit(text[begin - 1])) --begin;
  std::string_view rest = text.substr(begin);
  text = text.substr(0, begin);

  const auto consume_number = [&] { return parse_unsigned(consume_while<is_digit>(rest)); };
  auto hours = consume_number();
  consume_prefix(rest, ":");
  const auto minutes = consume_number();
  if (!hours || !minutes || *minutes > 59) return std::nullopt;
  double seconds =
      consume_prefix(rest, ":") ? static_cast<double>(consume_number().value_or(0)) : 0;
  if (consume_prefix(rest, ".") || consume_prefix(rest, ",") || consume_prefix(rest, ":")) {
    double unit = 1;
    for (const char digit : consume_while<is_digit>(rest)) seconds += (digit - '0') * (unit /= 10);
  }
  if (!rest.empty()) {
    rest = trim_whitespace(rest);
    const std::string suffix = to_lower(consume_while<is_letter>(rest));
    if (suffix == "am" || suffix == "pm") hours = *hours % 12 + (suffix == "pm" ? 12 : 0);
    const double offset_sign = consume_prefix(rest, "+") ? 1 : consume_prefix(rest, "-") ? -1 : 0;
    if (offset_sign != 0) {
      std::size_t offset = consume_number().value_or(0);
      if (offset < 24) {
        offset = offset * 100 + (consume_prefix(rest, ":") ? consume_number().value_or(0) : 0);
      }
      const std::size_t offset_minutes = offset / 100 * 60 + offset % 100;
      seconds -= offset_sign * 60 * static_cast<double>(offset_minutes);
    }
    if (suffix.size() > 4 || !rest.empty()) return std::nullopt;
  }
  return static_cast<double>(*hours) * 3600 + static_cast<double>(*minutes) * 60 + seconds;
}

bool is_month_name(std::string_view word) {
  static constexpr auto kMonths = std::to_array<std::string_view>(
      {"january", "february", "march", "april", "may", "june", "july", "august", "september",
       "october", "november", "december"});
  return word.size() >= 3 && std::ranges::any_of(kMonths, [&](std::string_view month) {
           return month.starts_with(word);
         });
}

/// A calendar date without its separators.
struct DateTokens {
  std::vector<std::string> fields;  ///< The numbers, then the abbreviated month name, if any.
  /// "Y" for a leading four-digit number and "n" for each other number. A word follows after a
  /// space, with "%b" in place of a month name.
  std::string pattern;
  bool has_full_year = false;
};

/// The pattern is empty if `text` has other characters than those of a date.
DateTokens tokenize_date(std::string_view text) {
  DateTokens tokens;
  std::string word;
  while (!text.empty()) {
    if (is_digit(text.front())) {
      const bool is_year = tokens.fields.emplace_back(consume_while<is_digit>(text)).size() == 4;
      tokens.pattern += is_year && tokens.pattern.empty() ? 'Y' : 'n';
      tokens.has_full_year |= is_year;
    } else if (is_letter(text.front())) {
      const std::string_view letters = consume_while<is_letter>(text);
      if (letters == "T" && tokens.fields.size() == 3) continue;
      if (!word.empty()) return {};
      word = to_lower(letters);
    } else if (std::string_view("-/., ").contains(text.front())) {
      text.remove_prefix(1);
    } else {
      return {};
    }
  }
  if (is_month_name(word)) tokens.fields.push_back(std::exchange(word, "%b").substr(0, 3));
  if (!word.empty()) tokens.pattern += " " + word;
  return tokens;
}

/// The chrono::parse format for `pattern`, or an empty one. A date without a day gets day 1 as its
/// last field, and a quarter is parsed as a month.
std::string_view get_date_format(std::string_view pattern, DateOrder order) {
  static constexpr auto kFormats = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"Ynn", "%Y/%m/%d/"},    // 2024-01-31
      {"nnn", "%m/%d/%Y/"},    // 1/31/2024
      {"Yn %b", "%Y/%d/%b/"},  // 2024-Jan-31
      {"nn %b", "%d/%Y/%b/"},  // 31 Jan 2024 and January 31, 2024
      {"Y %b", "%Y/%b/%d/"},   // Jan 2024
      {"n %b", "%Y/%b/%d/"},   // Jan-24
      {"Yn", "%Y/%m/%d/"},     // 2024-01
      {"Yn m", "%Y/%m/%d/"},   // 2024M01
      {"Yn q", "%Y/%m/%d/"},   // 2024Q1
  });
  if (pattern == "nnn" && order == DateOrder::kDayFirst) return "%d/%m/%Y/";
  for (const auto& [candidate, format] : kFormats) {
    if (candidate == pattern) return format;
  }
  return {};
}

std::optional<chrono::year_month_day> parse_tokens(DateTokens tokens, std::string_view format) {
  if (format.empty()) return std::nullopt;
  tokens.fields.resize(3, "1");
  std::istringstream stream(
      std::format("{}/{}/{}/", tokens.fields[0], tokens.fields[1], tokens.fields[2]));
  stream.imbue(std::locale::classic());
  chrono::year_month_day date{};
  if (!(stream >> chrono::parse(std::string(format), date))) return std::nullopt;
  // %y would put 1959 to 1968, where many economic series start, in the next century.
  if (const int year{date.year()}; year < 100 && !tokens.has_full_year) {
    date += chrono::years(year < 50 ? 2000 : 1900);
  }
  if (tokens.pattern.ends_with('q')) {
    if (date.month() > chrono::month(4)) return std::nullopt;
    date += 2 * (date.month() - chrono::January);
  }
  return date;
}

/// Days since 1970, or the count in an elapsed time such as "3 days".
std::optional<double> parse_days(std::string_view text, DateOrder order) {
  const DateTokens tokens = tokenize_date(text);
  if (is_one_of(tokens.pattern, {"n day", "n days", "Y day", "Y days"})) {
    return parse_unsigned(tokens.fields[0]);
  }
  return parse_tokens(tokens, get_date_format(tokens.pattern, order)).transform([](auto date) {
    return static_cast<double>(chrono::sys_days(date).time_since_epoch().count());
  });
}

/// The year and month of a date whose day may be out of range.
std::optional<chrono::year_month> parse_year_month(const DateTokens& tokens) {
  for (const DateOrder order : {DateOrder::kMonthFirst, DateOrder::kDayFirst}) {
    const std::string_view format = get_date_format(tokens.pattern, order);
    if (format.empty() || tokens.fields.size() != 3) break;
    DateTokens first_day = tokens;
    std::string& day = first_day.fields[format.find("%d") / 3];
    if (std::exchange(day, "1").size() > 2) continue;
    if (const auto date = parse_tokens(first_day, format)) return date->year() / date->month();
  }
  return std::nullopt;
}

bool is_valid_date(std::string_view cell) {
  return DateParser(DateOrder::kMonthFirst).parse_seconds(cell) ||
         DateParser(DateOrder::kDayFirst).parse_seconds(cell);
}

}  // namespace

std::optional<double> DateParser::parse_seconds(std::string_view cell) {
  if (cell.size() < kMinDateLength || cell.size() > kMaxDateLength) return std::nullopt;
  const auto time = consume_time(cell);
  if (!time || cell.empty()) return time;
  const auto [entry, inserted] = days_by_date_.try_emplace(cell);
  if (inserted) entry->second = parse_days(cell, order_);
  return entry->second.transform([&](double days) { return days * kSecondsPerDay + *time; });
}

bool is_date(std::string_view cell) {
  if (is_valid_date(cell)) return true;
  if (cell.size() > kMaxDateLength || !consume_time(cell)) return false;
  const DateTokens tokens = tokenize_date(cell);
  return tokens.has_full_year && parse_year_month(tokens);
}

std::optional<std::string> diagnose_date(std::string_view cell) {
  consume_time(cell);
  const DateTokens tokens = tokenize_date(cell);
  if (get_date_format(tokens.pattern, DateOrder::kMonthFirst).empty() || is_valid_date(cell)) {
    return std::nullopt;
  }
  const auto month = parse_year_month(tokens);
  if (!month) return "its year, month or day is out of range";
  return std::format("{:%B %Y} has days 1 to {}", *month, unsigned{(*month / chrono::last).day()});
}

}  // namespace latdim::io
