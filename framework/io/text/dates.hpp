#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace latdim::io {

inline constexpr double kSecondsPerDay = 86400;

/// How to read a date such as 1/2/2024.
enum class DateOrder : bool { kMonthFirst, kDayFirst };

/// Parses the cells of one column. Each distinct calendar date is parsed once and cached by view,
/// so the cells must outlive the parser.
class DateParser {
 public:
  explicit DateParser(DateOrder order) : order_(order) {}

  /// Seconds since an arbitrary epoch, if `cell` is a valid date, a time, or both.
  std::optional<double> parse_seconds(std::string_view cell);

 private:
  DateOrder order_;
  std::unordered_map<std::string_view, std::optional<double>> days_by_date_;
};

/// Whether `cell` is a date or time in either order. A date with a four-digit year counts even if
/// its day is out of range, so that its row is not mistaken for a header.
bool is_date(std::string_view cell);

/// The cause, if `cell` has the format of a date but is impossible in both orders.
std::optional<std::string> diagnose_date(std::string_view cell);

}  // namespace latdim::io
