#include "io/text/cells.hpp"

#include <algorithm>
#include <string>

#include "core/strings.hpp"
#include "io/text/dates.hpp"
#include "io/text/scanning.hpp"

namespace latdim::io {
namespace {

constexpr std::size_t kMaxNumberLength = 400;

bool consume_thousands_separator(std::string_view& text, NumberStyle style) {
  return consume_prefix(text, "\u00A0") || consume_prefix(text, "\u202F") ||
         consume_prefix(text, "'") ||
         (style.is_certain &&
          (consume_prefix(text, " ") || consume_prefix(text, style.decimal == '.' ? "," : ".")));
}

}  // namespace

std::optional<double> parse_number(std::string_view cell, NumberStyle style) {
  if (cell.size() > 4 && cell[4] == '-' && is_digit(cell[3])) return std::nullopt;  // A date.
  double value = 0;
  if (parse_plain_number(cell, style.decimal, value)) return value;
  if (cell.empty() || is_letter(cell.front()) || cell.size() > kMaxNumberLength)
    return std::nullopt;
  const bool negative = consume_prefix(cell, "-") || consume_prefix(cell, "\u2212");
  if (!negative) consume_prefix(cell, "+");
  if (cell.starts_with('-')) return std::nullopt;

  const std::string_view leading_digits = consume_while<is_digit>(cell);
  if (cell.starts_with('-') || cell.starts_with('/') || cell.starts_with(':')) return std::nullopt;
  std::string normalized(leading_digits);
  if (!normalized.empty() && normalized.size() <= 3 && normalized.front() != '0') {
    while (consume_thousands_separator(cell, style)) {
      const std::string_view group = consume_while<is_digit>(cell);
      if (group.size() != 3) return std::nullopt;
      normalized += group;
    }
  }
  normalized += cell;
  // Fortran always signs its exponent, which distinguishes 1D+02 from a label such as 1D2.
  const std::size_t exponent = normalized.find_first_of("dD");
  if (exponent != std::string::npos && normalized.find_first_of("+-", exponent) == exponent + 1) {
    normalized[exponent] = 'e';
  }
  if (!parse_plain_number(normalized, style.decimal, value)) return std::nullopt;
  return negative ? -value : value;
}

bool is_missing_token(std::string_view cell) {
  if (cell.empty()) return true;
  const char first = cell.front();
  return cell.size() <= 4 && (first == 'n' || first == 'N' || first == '#' || first == '<') &&
         is_one_of(to_lower(cell), {"na", "n/a", "n.a.", "nan", "#n/a", "#na", "#nv", "<na>",
                                    "null", "none", "nat"});
}

bool is_decorated_number(std::string_view cell) {
  const std::size_t first_digit = cell.find_first_of("0123456789");
  if (first_digit == std::string_view::npos) return false;
  if (std::ranges::any_of(cell.substr(0, first_digit), is_letter)) return false;
  if (cell.starts_with('#')) return false;
  std::string_view rest = cell.substr(first_digit);
  consume_while<is_digit>(rest);
  const bool fraction = rest.size() > 1 && (rest[0] == '.' || rest[0] == ',') && is_digit(rest[1]);
  // Integers with letters or inner punctuation are usually labels: 45deg, 2b, 1_3, 1-2.
  const bool label = std::ranges::any_of(rest, [](char c) { return is_letter(c) || is_digit(c); });
  const bool spaced_thousands = rest.size() >= 4 && rest[0] == ' ' && is_digit(rest[3]);
  return fraction || spaced_thousands || !label;
}

CellKind classify_cell(std::string_view cell) {
  if (is_missing_token(cell)) return CellKind::kMissing;
  if (parse_number(cell, {'.', true}) || parse_number(cell, {',', true})) return CellKind::kNumber;
  if (is_date(cell)) return CellKind::kDate;
  // A row of "(1.5)" or "12%" is malformed data, and must not be classified as a title or header.
  const bool malformed = std::ranges::none_of(cell, is_letter) && is_decorated_number(cell) &&
                         cell.find_first_of(" \t;|") == std::string_view::npos &&
                         cell.find_first_of("()%$") != std::string_view::npos;
  const bool minus_last = cell.ends_with('-') && parse_number(cell.substr(0, cell.size() - 1), {});
  return malformed || minus_last ? CellKind::kNumber : CellKind::kWord;
}

}  // namespace latdim::io
