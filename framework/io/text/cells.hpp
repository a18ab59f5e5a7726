#pragma once

#include <fast_float/fast_float.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace latdim::io {

struct NumberStyle {
  char decimal = '.';
  /// Whether `decimal` is certain. Only then is 1,234 read as thousands.
  bool is_certain = false;
};

/// The fast path, for a number with no plus sign or thousands separator.
inline bool parse_plain_number(std::string_view cell, char decimal, double& value) {
  if (cell.size() == 1) {
    value = cell.front() - '0';
    return value >= 0 && value <= 9;
  }
  const char* begin = cell.data();
  const char* end = begin + cell.size();
  const auto result = fast_float::from_chars_advanced(
      begin, end, value, fast_float::parse_options(fast_float::general, decimal));
  return result.ec == std::errc() && result.ptr == end;
}

/// Also accepts a plus sign, a typographic minus, a Fortran exponent and thousands separators.
std::optional<double> parse_number(std::string_view cell, NumberStyle style);

/// Whether `cell` is empty, NA, #N/A or similar.
bool is_missing_token(std::string_view cell);

/// Whether `cell` is a number with a prefix or suffix, such as "$5", "(1.2)", "12%" or "0.3 mV".
bool is_decorated_number(std::string_view cell);

enum class CellKind : std::uint8_t { kMissing, kNumber, kDate, kWord };

/// Classifies `cell` before the decimal mark is known.
CellKind classify_cell(std::string_view cell);

}  // namespace latdim::io
