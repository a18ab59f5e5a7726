#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace latdim::io {

/// A start tag. Names have no namespace prefix.
struct XmlElement {
  std::string_view name;
  const char* const* attributes;  ///< Names and values in turn, then null.

  /// Empty if there is no such attribute.
  [[nodiscard]] std::string_view get_attribute(std::string_view attribute_name) const;
};

struct XmlHandler {
  std::function<void(const XmlElement&)> start_element;
  /// Receives the element's name, and its text since the last start tag. Optional.
  std::function<void(std::string_view, const std::string&)> end_element{};
};

/// Throws InputError if `xml` is malformed, and passes on the exceptions of `handler`.
void parse_xml(std::string_view xml, const XmlHandler& handler, const std::string& source);

}  // namespace latdim::io
