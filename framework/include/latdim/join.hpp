#pragma once

#include <string>
#include <string_view>

namespace latdim {

/// Concatenates a range of strings, with `separator` between consecutive items.
template <class Strings>
std::string join_strings(const Strings& items, std::string_view separator) {
  std::string text;
  std::string_view prefix;
  for (const auto& item : items) {
    text.append(prefix).append(item);
    prefix = separator;
  }
  return text;
}

}  // namespace latdim
