#pragma once

#include <cstddef>
#include <string_view>

namespace latdim::io {

/// Removes `prefix` from `text`. Returns false if `text` does not start with it.
inline bool consume_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes and returns the longest prefix of `text` whose characters satisfy `Predicate`.
template <bool (*Predicate)(char)>
std::string_view consume_while(std::string_view& text) {
  std::size_t size = 0;
  while (size < text.size() && Predicate(text[size])) ++size;
  const std::string_view prefix = text.substr(0, size);
  text.remove_prefix(size);
  return prefix;
}

}  // namespace latdim::io
