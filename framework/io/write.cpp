#include "latdim/write.hpp"

#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <format>

#include "core/messages.hpp"

namespace latdim {
namespace {

/// Spreadsheets trim leading whitespace before they test for a formula.
bool is_spreadsheet_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  const icu::UnicodeString units = icu::UnicodeString::fromUTF8(text);
  for (std::int32_t index = 0; index < units.length(); ++index) {
    if (!u_isUWhiteSpace(units[index])) return std::u16string_view(u"=+-@").contains(units[index]);
  }
  return false;
}

std::string format_csv_name(std::string name, bool always_quote) {
  if (is_spreadsheet_formula(name)) name.insert(0, "'");
  const bool plain = name.find_first_of(",;|\"#% \t\r\n") == std::string::npos && !name.empty();
  if (plain && !always_quote) return name;
  std::string cell = "\"";
  for (const char c : name) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

/// A number, such as a negative time, is no formula.
std::string format_csv_cell(std::string_view text) {
  double number = 0;
  const char* const end = std::to_address(text.end());
  const bool is_number = std::from_chars(std::to_address(text.begin()), end, number).ptr == end &&
                         std::isfinite(number);
  return is_number ? std::string(text) : format_csv_name(std::string(text), false);
}

/// `type` is a NumPy type without its byte order, such as "f8".
std::string format_npy_header(const std::string& type, std::size_t value_count,
                              const std::vector<std::size_t>& shape) {
  std::size_t count = 1;
  std::string sizes;
  for (const std::size_t size : shape) {
    count *= size;
    sizes += std::format("{}, ", size);
  }
  if (count != value_count) {
    throw Error(std::format("{} values do not fill {}", value_count, format_shape(shape)));
  }
  std::string header =
      std::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                  std::endian::native == std::endian::little ? '<' : '>', type, sizes);
  std::string bytes("\x93NUMPY\x01\x00", 8);
  // The format pads the header so that the values start at a multiple of 64 bytes.
  header.append(63 - (bytes.size() + 2 + header.size()) % 64, ' ') += '\n';
  bytes += static_cast<char>(header.size() % 256);
  bytes += static_cast<char>(header.size() / 256);
  return bytes + header;
}

}  // namespace

std::string to_npy(std::span<const double> values, const std::vector<std::size_t>& shape) {
  std::string bytes = format_npy_header("f8", values.size(), shape);
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  return bytes;
}

std::string to_npy(const std::vector<std::string>& texts, const std::vector<std::size_t>& shape) {
  std::int32_t width = 1;
  for (const std::string& text : texts)
    width = std::max(width, icu::UnicodeString::fromUTF8(text).countChar32());
  std::string bytes = format_npy_header(std::format("U{}", width), texts.size(), shape);
  for (const std::string& text : texts) {
    std::vector<UChar32> code_points(width);
    UErrorCode status = U_ZERO_ERROR;
    icu::UnicodeString::fromUTF8(text).toUTF32(code_points.data(), width, status);
    bytes.append(reinterpret_cast<const char*>(code_points.data()),
                 code_points.size() * sizeof(UChar32));
  }
  return bytes;
}

std::string to_csv(const Columns& columns, const std::vector<TextColumn>& leading_columns) {
  // Quotes distinguish a header of numbers from a row of data.
  const bool numeric_names = std::ranges::any_of(columns.names(), [](const std::string& name) {
    return name.find_first_not_of("0123456789.") == std::string::npos;
  });
  std::string text;
  for (const TextColumn& column : leading_columns)
    text += (text.empty() ? "" : ",") + format_csv_name(column.name, numeric_names);
  for (const std::string& name : columns.names()) {
    text += (text.empty() ? "" : ",") + format_csv_name(name, numeric_names);
  }
  text += '\n';
  std::array<char, 32> digits{};
  for (std::size_t row = 0; row < columns.rows(); ++row) {
    for (const TextColumn& column : leading_columns)
      text += format_csv_cell(column.cells[row]) + ',';
    if (columns.width() == 0 && !leading_columns.empty()) text.pop_back();
    for (std::size_t column = 0; column < columns.width(); ++column) {
      if (column > 0) text += ',';
      const double value = columns(row, column);
      if (!std::isnan(value)) {
        text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
      } else if (column == 0 && text.back() == '\n') {
        const auto rest = columns.values().subspan(row * columns.width(), columns.width());
        // Readers skip an empty row, which would drop the step.
        if (std::ranges::all_of(rest, [](double v) { return std::isnan(v); })) text += "\"\"";
      }
    }
    text += '\n';
  }
  return text;
}

}  // namespace latdim
