#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <format>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "latdim/errors.hpp"

namespace latdim {

template <typename... Args>
[[noreturn]] void throw_input_error(std::format_string<Args...> message, Args&&... args) {
  throw InputError(std::format(message, std::forward<Args>(args)...));
}

/// "1 trial", "2 trials".
inline std::string format_count(std::size_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// The shortest text that parses back to `value`. Unlike std::format, it writes 100000 in full: an
/// exponent appears only below 0.0001 and from 1e+16.
inline std::string format_double(double value) {
  const bool fixed = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
  const auto notation = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, notation).ptr};
}

/// Truncates `text` to about `max_length` bytes and replaces its control characters with spaces.
inline std::string sanitize_text(std::string_view text, std::size_t max_length = 60) {
  std::string sanitized;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool starts_character = (byte & 0xC0U) != 0x80U;
    if (sanitized.size() >= max_length && starts_character) return sanitized + "...";
    sanitized += byte < 0x20 || byte == 0x7F ? ' ' : c;
  }
  return sanitized;
}

inline std::string quote_text(std::string_view text) { return "'" + sanitize_text(text) + "'"; }

/// "a, b, c and 4 more".
inline std::string format_list(const std::vector<std::string>& items, std::size_t max_count = 8) {
  std::string list;
  for (std::size_t i = 0; i < items.size() && i < max_count; ++i) {
    list += (i == 0 ? "" : ", ") + sanitize_text(items[i], 120);
  }
  if (items.size() > max_count) list += std::format(" and {} more", items.size() - max_count);
  return list;
}

/// "step 3 of trial 2", for a `row` of concatenated trials.
inline std::string format_step(const std::vector<std::size_t>& trial_offsets, std::size_t row) {
  const auto next_trial = std::ranges::upper_bound(trial_offsets, row);
  return std::format("step {} of trial {}", row - next_trial[-1] + 1,
                     next_trial - trial_offsets.begin());
}

/// "61 x 400".
inline std::string format_shape(const std::vector<std::size_t>& shape) {
  std::string text;
  for (const std::size_t size : shape) text += (text.empty() ? "" : " x ") + std::to_string(size);
  return text.empty() ? "a single value" : text;
}

}  // namespace latdim
