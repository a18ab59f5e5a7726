#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace latdim {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

inline std::string_view trim_whitespace(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

/// Converts only ASCII letters, for keywords.
std::string to_lower(std::string_view text);

/// Splits `text` at `separator` and trims each part. Empty parts are kept.
std::vector<std::string> split_string(std::string_view text, char separator);

/// Splits each of `lists` at commas and concatenates the entries.
std::vector<std::string> split_lists(const std::vector<std::string>& lists);

/// Returns nullopt unless `text` consists of digits.
inline std::optional<std::size_t> parse_unsigned(std::string_view text) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// The lower-case words of a name: "FrameTime (ms)" gives frame, time, ms.
std::vector<std::string> split_identifier(std::string_view name);

/// Bytes in `encoding` as UTF-8. A byte-order mark overrides it; invalid bytes become U+FFFD.
std::string decode_text(std::string_view bytes, const std::string& encoding,
                        const std::string& source);

/// Unicode normalization form C, in which equivalent accented characters compare equal.
std::string normalize_nfc(std::string_view text);

/// A form in which names that differ only in case or in Unicode form are equal.
std::string fold_case(std::string_view text);

/// A suffix for an error about an unknown `name`: the closest match in `known`, then the full list.
std::string format_suggestion(std::string_view name, const std::vector<std::string>& known);

/// Throws InputError, naming `flag`, unless `value` is in `known`.
void check_choice(std::string_view flag, std::string_view value,
                  const std::vector<std::string>& known);

}  // namespace latdim
